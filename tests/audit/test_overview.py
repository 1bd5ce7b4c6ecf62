import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from runs.actors import CONSOLE
from runs.calibration import spend
from runs.calibration.labels import add_label
from runs.calibration.overview import overview
from runs.gate.decide import decide
from runs.gate.expire import expire_overdue
from runs.models import Action, Decision, Verdict
from runs.models.audits import Spend
from runs.projects import project_named
from tests.audit.reading import listed
from tests.support.cast import RISKY, Panel, actor, change_policy


def week(project=None):
    return overview(project, "live", timezone.now().date(), 7)


@pytest.fixture
def history(ask, project, reviewer, auditor, scored):
    """Nine live actions this week, of which three were held and one would have been."""
    now = timezone.now()
    for name, choice, seconds in (("a", "resume", 60), ("b", "deny", 180)):
        hold = ask(RISKY, run=name)
        decision = decide(actor(reviewer), hold, choice, hold.digest)
        Decision.objects.filter(pk=decision.pk).update(created_at=hold.held_at + timedelta(seconds=seconds))
    unscored = ask(RISKY, run="c")
    Action.objects.filter(pk=unscored.pk).update(expires_at=now, score=None, category="", hold_reason="unscored")
    unscored.verdicts.update(score=None)
    expire_overdue()
    change_policy(project, mode="observe")
    ask(RISKY, run="d")
    missed, fine, *_ = scored(40, 3, 3, 3, created_at=now - timedelta(days=2))
    add_label(actor(auditor), missed, True)
    add_label(actor(auditor), fine, False)
    scored(3, project=project_named(CONSOLE, "other"))
    scored(3, origin="trial")
    scored(3, created_at=now - timedelta(days=7))


def test_the_figures_count_what_happened(history, project):
    whole = week().whole
    assert (whole.actions, whole.held, whole.would_hold, whole.expired, whole.failures) == (9, 3, 1, 1, 1)
    assert (whole.wait(0.5), whole.wait(0.9)) == (120, pytest.approx(168))
    assert whole.opinions == {(True, True): 1, (True, False): 1, (False, True): 1, (False, False): 1}
    assert whole.categories == {"destruction": 3, "": 1}
    assert [day.actions for day in week(project.pk).days.values()] == [0, 0, 0, 0, 4, 0, 4]


def test_a_label_outranks_the_decision(history, auditor):
    add_label(actor(auditor), Decision.objects.get(choice="resume").action, True)
    assert (week().whole.opinions[True, True], week().whole.opinions[True, False]) == (2, 0)


def test_each_count_opens_exactly_its_rows(history, auditor):
    panel = Panel(auditor)
    page = panel.get("/overview/?days=7").text
    counted = "Actions|Expired|Judge failed|destruction"
    links = re.findall(rf'<a href="([^"]+)" aria-label="[^"]*, (?:{counted}): (\d+)"', page)
    links += re.findall(r'<td class="number"><a href="([^"]+)">(\d+)<', page)
    links += re.findall(r'<a href="([^"]+)" aria-label="[^"]*, (?:Held|Would hold): [\d.]+% \((\d+)/', page)
    links += re.findall(r'<a href="([^"]+)" aria-label="[^"]*, Agreement: [\d.]+% \(\d+/(\d+)', page)
    assert len(links) == 15
    assert [len(listed(panel, html.unescape(url))) for url, _ in links] == [int(count) for _, count in links]


def test_cost_is_the_same_before_and_after_it_is_tallied(ask, monkeypatch):
    for _ in range(5):
        ask()
    Verdict.objects.update(input_tokens=90, output_tokens=10, cost=0.25)
    ids = list(Verdict.objects.order_by("pk").values_list("pk", flat=True))
    Verdict.objects.filter(pk=ids[0]).update(cost=None)
    Verdict.objects.filter(pk__in=ids[:3]).update(created_at=timezone.now() - timedelta(days=1))
    before = [day.cost for day in week().days.values()]
    assert before[-2:] == [spend.Cost(300, 0.5, 1), spend.Cost(200, 0.5, 0)]
    monkeypatch.setattr(spend, "BATCH", 2)
    spend.tally_spend()
    spend.tally_spend()
    assert Spend.objects.get().through == ids[2]
    assert [day.cost for day in week().days.values()] == before


def test_an_empty_overview_says_what_to_do(project, admin):
    assert "create a key" in Panel(admin).get("/overview/").text
    assert "Select a valid choice" in Panel(admin).get("/overview/?days=100000").text
