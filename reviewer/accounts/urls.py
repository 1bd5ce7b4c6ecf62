from django.urls import path

from reviewer.accounts import account, signin, sso

urlpatterns = [
    path("signin/", signin.signin, name="signin"),
    path("signin/passkey/", signin.signin_with_passkey, name="signin-passkey"),
    path("signin/sso/", sso.start, name="sso"),
    path("signin/sso/callback/", sso.callback, name="sso-callback"),
    path("signout/", signin.signout, name="signout"),
    path("join/<str:secret>/", signin.join, name="join"),
    path("account/", account.account, name="account"),
    path("account/passkeys/", account.add_passkey, name="passkey-add"),
    path("account/passkeys/<int:pk>/remove/", account.remove_passkey, name="passkey-remove"),
]
