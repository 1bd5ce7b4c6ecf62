from django import forms
from django.contrib.auth import login, password_validation
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from reviewer.accounts.access import PUBLIC, allow
from reviewer.accounts.people import open_link, use_link

BACKEND = "django.contrib.auth.backends.ModelBackend"

signin = allow(PUBLIC, PUBLIC)(LoginView.as_view(template_name="accounts/signin.html"))
signout = allow(write=PUBLIC)(LogoutView.as_view(next_page="signin"))


class JoinForm(forms.Form):
    password = forms.CharField(
        label="New password",
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        validators=[password_validation.validate_password],
        help_text="Leave it empty to sign in just this once.",
    )


@allow(PUBLIC, PUBLIC)
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening the link spends nothing, since chat apps and mail scanners open links too."""
    link = open_link(secret)
    form = JoinForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        login(request, use_link(link, form.cleaned_data["password"]), BACKEND)
        return redirect("queue")
    return render(request, "accounts/join.html", {"form": form, "person": link.user})
