from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from reviewer.accounts.models import SpentToken


def spend(nonce: str, life: timedelta) -> bool:
    """True for one caller only. If the caller's transaction rolls back, the nonce is unspent again."""
    try:
        with transaction.atomic():
            SpentToken.objects.create(nonce=nonce, expires_at=timezone.now() + life)
    except IntegrityError:
        return False
    return True
