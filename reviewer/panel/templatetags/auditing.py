from django import template
from django.db.models import QuerySet

from runs.models import Action, Run
from runs.models.audits import Escalation, Label

register = template.Library()


@register.simple_tag
def open_escalations(run: Run | None = None) -> QuerySet[Escalation]:
    """The oldest first."""
    waiting = Escalation.objects.filter(closed_at=None).order_by("pk")
    waiting = waiting.filter(action__run=run) if run else waiting
    return waiting.select_related("action__run").defer("action__arguments")


@register.filter
def standing_label(action: Action) -> Label | None:
    return action.labels.filter(superseded=False).first()


@register.filter
def share(value: float | None) -> str:
    """With two significant digits where it is small, so that a rare thing never reads as 0%."""
    if value is None:
        return "none"
    if value in (0, 1):
        return f"{value:.0%}"
    places = next((places for places in (1, 2, 3) if value >= 10 ** -(places + 1)), 4)
    return f"{value:.{places}%}"
