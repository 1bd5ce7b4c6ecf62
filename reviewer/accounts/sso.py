"""Single sign-on through OpenID Connect. It signs in a user whom an admin invited, and gives no role or passkey."""

import logging
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from reviewer.accounts.access import PUBLIC, allow
from reviewer.accounts.models import Reason, User
from reviewer.accounts.refusals import refuse
from reviewer.accounts.signin import enter
from runs.errors import Problem
from runs.ledger.append import record
from runs.text import digest, storable

# Anybody can start a sign-in, and each start stores a session.
PENDING_SECONDS = 600

logger = logging.getLogger(__name__)


@allow(PUBLIC)
def start(request: HttpRequest) -> HttpResponse:
    client = _client()
    callback = (settings.PUBLIC_ORIGIN or f"{request.scheme}://{request.get_host()}") + reverse("sso-callback")
    try:
        response = client.authorize_redirect(request, callback)
    except (OSError, RuntimeError) as error:
        logger.warning("Single sign-on could not start: %s", error)
        raise Problem("The sign-on provider did not answer as expected. Check PAUSEGATE_OIDC_ISSUER.") from error
    request.session["sso_next"] = request.GET.get("next", "")[:2000]
    if not request.user.is_authenticated:
        request.session.set_expiry(PENDING_SECONDS)
    return response


@allow(PUBLIC)
def callback(request: HttpRequest) -> HttpResponse:
    client = _client()
    expected = {"iss": {"values": _issuers()}, "aud": {"values": [settings.OIDC_CLIENT_ID]}}
    try:
        token = client.authorize_access_token(request, claims_options=expected)
        # Present only if an ID token came and was verified.
        claims = token["userinfo"]
        if settings.OIDC_CLAIM not in claims and client.server_metadata.get("userinfo_endpoint"):
            extra = client.userinfo(token=token)
            claims = extra if extra["sub"] == claims["sub"] else claims
    except Exception as error:  # Authlib, its JOSE library and its HTTP client each have errors of their own.
        logger.warning("Single sign-on failed: %s", type(error).__name__)
        raise refuse(request, Reason.SIGNIN, "Single sign-on was cancelled or did not verify. Try again.") from error
    destination = request.session.pop("sso_next", "")
    response = enter(request, _user_for(request, claims), destination)
    request.session.set_expiry(None)
    return response


@transaction.atomic
def _user_for(request: HttpRequest, claims: dict[str, Any]) -> User:
    """The name matches once. After that only the provider's own id does, since a name can pass to somebody else."""
    identity = digest([_issuers()[0], claims["sub"]])
    if user := User.objects.filter(sso_identity=identity).first():
        if not user.is_active:
            raise refuse(request, Reason.SIGNIN, "Your user is deactivated.")
        return user
    name = storable(str(claims.get(settings.OIDC_CLAIM, "")))
    if not name or (settings.OIDC_CLAIM == "email" and claims.get("email_verified") not in (True, "true")):
        raise refuse(request, Reason.SIGNIN, f"The provider sent no verified {settings.OIDC_CLAIM} for you.")
    unclaimed = User.objects.select_for_update(no_key=True).filter(is_active=True, sso_identity=None)
    user = unclaimed.filter(username__iexact=name).first()
    # A database's idea of case can make letters of other scripts equal.
    if user is None or user.username.encode().lower() != name.encode().lower():
        raise refuse(request, Reason.SIGNIN, f"Nobody has invited {name}. Ask an admin to add that name under People.")
    user.sso_identity = identity
    user.save(update_fields=["sso_identity"])
    record("user.sso", user.actor, user=user.pk)
    return user


def _issuers() -> list[str]:
    """Some providers end their name with a slash."""
    return [bare := settings.OIDC_ISSUER.rstrip("/"), f"{bare}/"]


def _client() -> Any:
    if not settings.OIDC_ISSUER:
        raise Http404
    return _registered(_issuers()[0], settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET)


@cache
def _registered(issuer: str, client_id: str, secret: str) -> Any:
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "sso",
        client_id=client_id,
        client_secret=secret or None,
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "default_timeout": 10},
    )
