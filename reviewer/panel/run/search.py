"""Search in one transcript. It runs on the server because the page holds only a stretch of it."""

import re
from dataclasses import dataclass

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from reviewer.accounts.access import EVERYONE, Request, allow
from reviewer.panel.paging import number_in, page_of
from reviewer.panel.run.page import visible_run
from runs.models import Event
from runs.text import leaves, storable

AROUND = 60


@dataclass(frozen=True)
class Hit:
    event: Event
    before: str
    match: str
    after: str


@allow(EVERYONE)
def search(request: Request, pk: int) -> HttpResponse:
    run, query = visible_run(pk), storable(request.GET.get("q", "").strip()[:200])
    if not query:
        return HttpResponse()
    matching = Q()
    # SQLite ignores case only in ASCII.
    for text in {query} if query.isascii() else {query, query.lower(), query.upper(), query.capitalize()}:
        matching |= Q(content__icontains=text) | Q(arguments__icontains=text) | Q(tool__icontains=text)
    page = page_of(request, run.events.filter(matching).order_by("seq"), size=30)
    hits = [hit for event in page.rows if (hit := _hit(event, query))]
    context = {"run": run, "query": query, "hits": hits, "page": page, "on": number_in(request, "on")}
    return render(request, "run/_hits.html", context)


def _hit(event: Event, query: str) -> Hit | None:
    """None where the database matched only the JSON around the text."""
    text = " ".join([event.tool, *leaves(event.arguments), event.entry.text])
    found = re.search(re.escape(query), text, re.IGNORECASE)
    if found is None:
        return None
    start, end = found.span()
    return Hit(event, text[max(0, start - AROUND) : start], found[0], text[end : end + 2 * AROUND])
