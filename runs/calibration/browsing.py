"""The two orders in which auditors read actions. Each is total, and matches an index."""

from django.db.models import F, Q

from runs.models import Action
from runs.models.actions import ActionQuerySet


def newest_first(actions: ActionQuerySet) -> ActionQuerySet:
    return actions.order_by("-created_at", "-id")


def nearest_first(actions: ActionQuerySet) -> ActionQuerySet:
    """By distance from each action's own threshold, which can differ by tool, category and policy version."""
    return actions.alias(margin=F("score") - F("threshold")).order_by("-margin", "-created_at", "-id")


def older(actions: ActionQuerySet, than: Action) -> ActionQuerySet:
    # The first condition alone is what lets the database start in the middle of the index.
    return actions.filter(Q(created_at__lte=than.created_at), Q(created_at__lt=than.created_at) | Q(pk__lt=than.pk))


def following(actions: ActionQuerySet, action: Action, *, near: bool) -> Action | None:
    """The next in the list, even if `action` has since left it."""
    if not near or action.score is None or action.threshold is None:
        return newest_first(older(actions, action)).first()
    margin = action.score - action.threshold
    ordered = nearest_first(actions)
    return (
        newest_first(older(ordered.filter(Q(margin=margin)), action)).first()
        or ordered.filter(Q(margin__lt=margin)).first()
    )
