from django import template

from runs.gate.outage import outage

register = template.Library()
register.simple_tag(outage, name="judge_outage")


@register.filter
def percent(share: float) -> str:
    return f"{share:.1%}"
