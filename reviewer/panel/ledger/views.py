import io

from django.db.models import Max
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from reviewer.accounts.access import AUDITORS, Request, allow
from reviewer.accounts.models import User
from reviewer.panel.downloads import attachment
from reviewer.panel.ledger.rows import rows_of
from reviewer.panel.paging import number_in, page_of
from runs.errors import OverLimit, Problem
from runs.ledger.checkpoints import Checkpoint, make_checkpoint, public_key
from runs.ledger.exports import export_text, read_checkpoint
from runs.ledger.verify import verify_database
from runs.models import LedgerEntry

MAX_VERIFIED_HERE = 50_000
KINDS = {
    "Decisions": ["decision"],
    "Expiries": ["expiry"],
    "Refusals": ["refusals"],
    "Policies": ["policy.changed", "project.created", "presence.set", "rejudge.started"],
    "Keys": ["key.created", "key.revoked"],
    "People": ["user.created", "user.role", "user.deactivated", "user.reactivated", "user.sso"],
    "Credentials": ["passkey.added", "passkey.removed", "password.set", "link.issued", "link.used"],
    "Retention": ["retention"],
}


@allow(AUDITORS)
def ledger(request: Request) -> HttpResponse:
    found = LedgerEntry.objects.order_by("-seq")
    if kinds := KINDS.get(request.GET.get("kind", "")):
        found = found.filter(kind__in=kinds)
    if by := number_in(request, "by"):
        # Bodies are canonical JSON, so the actor is always spelled so, and comes first.
        found = found.filter(body__startswith=f'{{"actor":{{"kind":"user","user":{by}}}')
    if last := number_in(request, "from"):
        found = found.filter(seq__lte=last)
    page = page_of(request, found)
    context = {"page": page, "rows": rows_of(page.rows), "kinds": KINDS, "by": by, "public_key": public_key()}
    return render(request, "ledger/page.html", {**context, "people": User.objects.order_by("username")})


@allow(write=AUDITORS)
def verify(request: Request) -> HttpResponse:
    try:
        if (LedgerEntry.objects.aggregate(last=Max("seq"))["last"] or 0) > MAX_VERIFIED_HERE:
            raise OverLimit(f"This page verifies up to {MAX_VERIFIED_HERE:,} entries. Run pausegate verify_ledger.")
        return render(request, "ledger/_result.html", {"verified": verify_database(_uploaded(request))})
    except Problem as problem:
        return render(request, "ledger/_result.html", {"problem": problem})


@allow(AUDITORS)
def checkpoint(request: Request) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{_dated("checkpoint")}.json"'}
    return HttpResponse(make_checkpoint().model_dump_json() + "\n", content_type="application/json", headers=headers)


@allow(AUDITORS)
def export(request: Request) -> StreamingHttpResponse:
    return attachment(f"{_dated('ledger')}.jsonl", export_text())


def _uploaded(request: Request) -> list[Checkpoint]:
    return [
        read_checkpoint(io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace"), public_key())
        for file in request.FILES.getlist("checkpoint")
    ]


def _dated(name: str) -> str:
    return f"pausegate-{name}-{timezone.now():%Y%m%d-%H%M%S}"
