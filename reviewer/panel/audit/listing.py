from django.http import HttpResponse
from django.shortcuts import render

from reviewer.accounts.access import EVERYONE, Request, allow
from reviewer.panel.audit.forms import BrowseForm
from reviewer.panel.filters import OPINIONS, address
from reviewer.panel.paging import page_of
from runs.calibration.browsing import nearest_first, newest_first
from runs.calibration.export import with_context
from runs.models import Project, Rubric


@allow(EVERYONE)
def actions(request: Request) -> HttpResponse:
    form = BrowseForm(request.GET)
    context: dict[str, object] = {"form": form, "categories": _categories()}
    if form.is_valid():
        chosen = form.chosen()
        ordered = (nearest_first if form.near else newest_first)(chosen.actions())
        context |= {
            "chosen": chosen,
            "opinion": dict(OPINIONS).get(chosen.opinion),
            "page": page_of(request, with_context(ordered.defer("arguments"))),
            "sample_url": address("samples", chosen),
            "rejudge_url": address("rejudge", chosen),
        }
    return render(request, "audit/actions.html", context)


def _categories() -> list[str]:
    rubrics = Rubric.objects.filter(pk__in=Project.objects.values("policy__rubric"))
    return sorted({category.id for rubric in rubrics for category in rubric.spec.categories})
