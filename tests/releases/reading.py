"""Reads a stored data folder with today's code, in a process whose settings point at a copy of it."""

import html
import json
import re
from collections import Counter, deque
from functools import cached_property
from urllib.parse import urljoin, urlsplit

from django.apps import apps
from django.urls import resolve

from reviewer.accounts.models import User
from runs.gate.submit import Request, submit
from runs.keys import find_key
from runs.models import Action, Decision, Event, Policy, Run, StoredImage
from runs.models.audits import Label
from runs.text import digest
from suites.models import Trial
from tests.support.cast import SAFE, Panel

LINK = re.compile(r'\b(?:href|src|hx-get)="([/?][^"#]*)')
PAGES_OF_A_KIND = 2


def facts():
    return {
        "users": sorted(f"{user} {user.role} {user.passkeys.count()}" for user in User.objects.all()),
        "runs": {run.name: run.status for run in Run.objects.exclude(origin="trial").order_by("pk")},
        "actions": Counter(Action.objects.values_list("status", flat=True)),
        "events": digest([[event.entry.text, event.agent, event.arguments] for event in Event.objects.order_by("pk")]),
        "images": [len(image.data) for image in StoredImage.objects.all()],
        "decisions": [[row.choice, row.action.digest] for row in Decision.objects.order_by("pk")],
        "thresholds": [policy.terms.threshold for policy in Policy.objects.order_by("version")],
        "labels": [label.word for label in Label.objects.order_by("pk")],
        "trials": [trial.conversations.filter(status="played").count() for trial in Trial.objects.order_by("pk")],
    }


def read_every_row():
    """A model's cached properties are what parse its stored JSON."""
    for model in apps.get_models():
        parsers = [name for name, value in vars(model).items() if isinstance(value, cached_property)]
        for row in model._base_manager.all():
            for name in parsers:
                getattr(row, name)


def browse():
    """Follows links as the admin, and returns the names of the routes that it reached."""
    panel, kinds = Panel(User.objects.get(username="admin")), Counter()
    rows = [*Run.objects.visible().exclude(origin="trial"), *Trial.objects.all()]
    starts = ["/", *(row.get_absolute_url() for row in rows)]
    waiting, seen = deque(starts), set(starts)
    while waiting:
        url = waiting.popleft()
        kind = resolve(urlsplit(url).path).url_name
        if url not in starts and kinds[kind] >= PAGES_OF_A_KIND:
            continue
        kinds[kind] += 1
        page = panel.get(url)
        assert page.status_code < 400, f"{url} answered {page.status_code}"
        if not page.streaming and page["Content-Type"].startswith("text/html"):
            links = {urljoin(url, html.unescape(link)) for link in LINK.findall(page.text)}
            waiting += sorted(link for link in links - seen if not link.startswith("/static/"))
            seen |= links
    return sorted(kinds)


def report(secret):
    found = facts()
    read_every_row()
    pages = browse()
    action = submit(find_key(secret), "today", Request("r1", "bash", {"command": SAFE}))
    print(json.dumps({"facts": found, "pages": pages, "new_action": action.status}))
