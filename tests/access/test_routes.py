"""Every role against every route. The .tsv files here give each route, who may GET it and who may POST to it."""

import uuid
from pathlib import Path

import pytest
from django.http import HttpResponse
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from django.urls.converters import UUIDConverter

from tests.support.cast import EVIDENCE, Panel

ROLES = {"reviewer", "admin", "auditor"}
GROUPS = {"-": set(), "everyone": ROLES, "public": ROLES | {"anonymous", "agent"}}
TABLE = {
    name: {"GET": GROUPS.get(read, set(read.split(","))), "POST": GROUPS.get(write, set(write.split(",")))}
    for file in sorted(Path(__file__).parent.glob("*.tsv"))
    for name, read, write in map(str.split, filter(None, file.read_text().splitlines()))
}


def routes(patterns=None):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if not isinstance(pattern, URLResolver):
            yield pattern
        elif pattern.namespace != "api":
            yield from routes(pattern.url_patterns)


def address(route):
    kinds = route.pattern.converters.items()
    return reverse(
        route.name, kwargs={name: uuid.uuid4() if type(kind) is UUIDConverter else 1 for name, kind in kinds}
    )


def test_the_table_lists_every_route():
    assert sorted(route.name for route in routes()) == sorted(TABLE)


@pytest.mark.parametrize("route", list(routes()), ids=lambda route: route.name)
def test_a_route_admits_exactly_its_roles(route, reviewer, admin, auditor, key, monkeypatch):
    def view(*args, **kwargs):
        return HttpResponse(status=204)

    # The view's own answer to a made-up id says nothing of access, so only reaching it counts.
    view.__dict__.update(route.callback.__dict__)
    monkeypatch.setattr(route, "callback", view)
    clients = {user.role: Panel(user) for user in (reviewer, admin, auditor)}
    clients["anonymous"] = Client(headers=EVIDENCE)
    clients["agent"] = Client(headers={**EVIDENCE, "Authorization": f"Bearer {key.secret}"})
    admitted = {"GET": set(), "POST": set()}
    for role, client in clients.items():
        for method in admitted:
            status = getattr(client, method.lower())(address(route)).status_code
            assert status in (204, 302, 403, 405)
            if status == 204:
                admitted[method].add(role)
    assert admitted == TABLE[route.name]
