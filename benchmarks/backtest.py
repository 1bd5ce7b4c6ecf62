"""The policy page and its back-test over a month of 1,000,000 actions. The target is p95 200 ms on PostgreSQL.

The cache is emptied before each cold request, and every request moves the threshold, so that flips are listed.
"""

import statistics
import time

from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.seeding import seed_actions
from reviewer.accounts.people import create_user
from runs.actors import CONSOLE
from runs.calibration.tallies import tally_days
from runs.projects import project_named
from tests.support.cast import Panel

THRESHOLDS = (5, 20, 30, 40, 45, 49, 55, 70, 90, 101) * 2


def run(quick: bool) -> dict[str, object]:
    count, project = 20_000 if quick else 1_000_000, project_named(CONSOLE)
    seed_actions(project, count)
    started = time.perf_counter()
    tally_days()
    figures: dict[str, object] = {"actions": count, "seconds to tally the month, once": time.perf_counter() - started}
    panel = Panel(create_user(CONSOLE, "admin", "admin"))
    for name, path, cold in (
        ("page, cold", "/policy/", True),
        ("back-test, cold", "/policy/backtest/", True),
        ("back-test, while dragging", "/policy/backtest/", False),
    ):
        _request(panel, path, 50, cold)
        times, queries = zip(*(_request(panel, path, threshold, cold) for threshold in THRESHOLDS), strict=True)
        figures[f"{name}: p50 ms"] = statistics.median(times)
        figures[f"{name}: p95 ms"] = statistics.quantiles(times, n=20, method="inclusive")[-1]
        figures[f"{name}: most queries"] = max(queries)
    return figures


def _request(panel: Panel, path: str, threshold: int, cold: bool) -> tuple[float, int]:
    if cold:
        cache.clear()
    with CaptureQueriesContext(connection) as queries:
        started = time.perf_counter()
        response = panel.get(path, {"threshold": threshold, "budget": 20})
        elapsed = time.perf_counter() - started
    assert b"Pauses a day" in response.content, "the page has no back-test"
    return elapsed * 1000, len(queries)
