from django import template
from django.db.models import Sum

from reviewer.accounts.models import ORDINARY, Reason, Refusal
from runs.models import Run

register = template.Library()


@register.simple_tag
def refusals_on(run: Run) -> dict[str, object]:
    counts = dict(Refusal.objects.final().filter(run=run).values_list("reason").annotate(Sum("count")))
    return {
        "total": sum(counts.values()),
        "suspicious": any(reason not in ORDINARY for reason in counts),
        "reasons": [(reason.label, counts[reason]) for reason in Reason if reason in counts],
    }
