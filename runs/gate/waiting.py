"""Which actions still wait, and which agents are still asking after them."""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from runs.models import Action


def unsettled_ids() -> set[UUID]:
    return set(Action.objects.unsettled().values_list("pk", flat=True))


@transaction.atomic
def note_polled(ids: Collection[UUID]) -> None:
    # A locked row is being settled; waiting for it could deadlock with a transaction that settles several.
    free = Action.objects.unsettled().filter(pk__in=ids).select_for_update(skip_locked=True, no_key=True)
    Action.objects.filter(pk__in=free.values("pk")).update(polled_at=timezone.now())
