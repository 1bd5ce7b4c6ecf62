"""Writes to users and their one-time links."""

import secrets
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils import timezone

from reviewer.accounts.models import Role, SigninLink, User
from runs.actors import CONSOLE, Actor
from runs.errors import Conflict, NotFound
from runs.keys import secret_hash
from runs.ledger.append import record

FIRST_ADMIN = "admin"
LINK_LIFE = timedelta(days=1)


def create_user(actor: Actor, username: str, role: str) -> User:
    user = User(username=username, role=role)
    user.set_unusable_password()
    try:
        with transaction.atomic():
            user.save()
            record("user.created", actor, user=user.pk, role=role)
    except IntegrityError as error:
        raise Conflict(f"There is already a user named {username}.", field="username") from error
    return user


def first_admin() -> User:
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk")
    try:
        return admins.first() or create_user(CONSOLE, FIRST_ADMIN, Role.ADMIN)
    except Conflict:
        return admins.all()[0]


def user_named(username: str) -> User:
    user = User.objects.filter(username=username, is_active=True).first()
    if user is None and username == FIRST_ADMIN and not User.objects.exists():
        return first_admin()
    if user is None:
        raise NotFound(f"There is no active user named {username}.")
    return user


@transaction.atomic
def issue_link(actor: Actor, user: User) -> str:
    """The link's path."""
    secret = secrets.token_urlsafe(32)
    SigninLink.objects.create(user=user, secret_hash=secret_hash(secret), expires_at=timezone.now() + LINK_LIFE)
    record("link.issued", actor, user=user.pk)
    return reverse("join", args=[secret])


def open_link(secret: str) -> SigninLink:
    links = SigninLink.objects.filter(used_at=None, expires_at__gt=timezone.now(), user__is_active=True)
    link = links.select_related("user").filter(secret_hash=secret_hash(secret)).first()
    if link is None:
        raise NotFound("This link was already used or has expired. Ask an admin for another, or run signin_link.")
    return link


@transaction.atomic
def use_link(link: SigninLink, password: str) -> User:
    """Spends every link that the user has."""
    if not SigninLink.objects.filter(user=link.user, used_at=None).update(used_at=timezone.now()):
        raise Conflict("This link was already used.")
    if password:
        link.user.set_password(password)
        link.user.save(update_fields=["password"])
    record("link.used", Actor("user", link.user.username, link.user.pk), user=link.user.pk)
    return link.user
