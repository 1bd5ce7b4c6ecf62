"""Checks that a write comes from a present person. `keystroke` is a tripwire: its evidence can be forged."""

import secrets
from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.core import signing
from django.db import IntegrityError, transaction
from django.http import HttpRequest
from django.utils import timezone

from reviewer.accounts.models import SpentToken
from runs.actors import Actor
from runs.errors import Forbidden

if TYPE_CHECKING:
    from reviewer.accounts.access import Request

TOKEN_LIFE = timedelta(days=1)


def _signer(request: HttpRequest, path: str) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"presence:{request.session.session_key}:{path}")


def form_token(request: HttpRequest, path: str) -> str:
    """Good once, for this session and the form that posts to `path`."""
    return _signer(request, path).sign(secrets.token_urlsafe(16))


def check_keystroke(request: "Request") -> Actor:
    headers = request.headers
    if headers.get("Sec-Fetch-Site") != "same-origin":
        raise Forbidden("Refused: the browser did not mark this as coming from the panel. It needs HTTPS or localhost.")
    if headers.get("X-Presence-Automation") != "false":
        raise Forbidden("Refused: this browser is controlled by automation. Only a person can do this.")
    if headers.get("X-Presence-Event") not in ("click", "keydown"):
        raise Forbidden("Refused: no real click or keystroke sent this. Only a person can do this.")
    try:
        nonce = _signer(request, request.path).unsign(headers.get("X-Presence-Token", ""), max_age=TOKEN_LIFE)
        with transaction.atomic():
            SpentToken.objects.create(nonce=nonce, expires_at=timezone.now() + TOKEN_LIFE)
    except (signing.BadSignature, IntegrityError) as error:
        raise Forbidden("Refused: this form was already sent or is out of date. Try again.") from error
    return Actor("user", request.user.username, request.user.pk, {"level": "keystroke"})


def signed(request: "Request", subject: str, choice: str) -> Actor:
    """The actor for a write that releases or loosens. Call it in the write's transaction."""
    if settings.PRESENCE == "keystroke":
        return request.actor
    raise Forbidden("Refused: this needs a passkey.")
