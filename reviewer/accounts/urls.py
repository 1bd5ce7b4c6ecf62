from django.urls import path

from reviewer.accounts import signin

urlpatterns = [
    path("signin/", signin.signin, name="signin"),
    path("signout/", signin.signout, name="signout"),
    path("join/<str:secret>/", signin.join, name="join"),
]
