from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render

from reviewer.accounts.access import EVERYONE, Request, allow
from reviewer.panel.paging import page_of
from runs.database import release_connection
from runs.importing.exporting import export_text
from runs.models import Run


@allow(EVERYONE)
def download(request: Request, pk: int) -> StreamingHttpResponse:
    run = get_object_or_404(Run.objects.visible(), pk=pk)
    return StreamingHttpResponse(
        _streamed(export_text(run)),
        content_type="application/jsonl; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="pausegate-run-{run.pk}.jsonl"'},
    )


async def _streamed(chunks: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would gather a plain iterator in memory before sending any of it."""

    def take() -> str | None:
        try:
            return next(chunks, None)
        finally:
            release_connection()

    while (chunk := await sync_to_async(take)()) is not None:
        yield chunk


@allow(EVERYONE)
def history(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.visible().select_related("imported").exclude(imported=None), pk=pk)
    page = page_of(request, run.imported_history.order_by("at", "pk"), 100)
    calls = run.actions.filter(seq__in={row.seq for row in page.rows}).only("run", "seq", "tool", "summary")
    by_seq = {call.seq: call for call in calls}
    rows = [(row, by_seq.get(row.seq or 0)) for row in page.rows]
    return render(request, "imports/history.html", {"run": run, "page": page, "rows": rows})
