from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    REVIEWER = "reviewer"
    ADMIN = "admin"
    AUDITOR = "auditor"


class User(AbstractBaseUser):
    """Deactivated, never deleted: decisions and the ledger name their users."""

    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    role = models.CharField(max_length=10, choices=Role)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    USERNAME_FIELD = "username"
    objects: BaseUserManager["User"] = BaseUserManager()

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def decides(self) -> bool:
        return self.role in (Role.REVIEWER, Role.ADMIN)


class SigninLink(models.Model):
    """Works once. Only the hash of its secret is kept."""

    user = models.ForeignKey(User, models.PROTECT, related_name="links")
    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)


class SpentToken(models.Model):
    """A single-use value that was used, kept until it would have expired anyway."""

    nonce = models.CharField(max_length=64, primary_key=True)
    expires_at = models.DateTimeField(db_index=True)
