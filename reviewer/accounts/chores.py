from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from reviewer.accounts.models import SpentToken
from runs.sweeper import chore


@chore(every=600)
def forget_expired() -> None:
    SpentToken.objects.filter(expires_at__lt=timezone.now()).delete()
    SessionStore.clear_expired()
