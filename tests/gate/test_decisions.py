"""Promises 3 and 4: a hold gets one outcome, and a decision covers what was shown."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.utils import timezone

from runs.actors import CONSOLE, TRIAL, Actor
from runs.errors import Conflict, Forbidden
from runs.gate.decide import claim, decide
from runs.gate.expire import expire_overdue
from runs.gate.submit import withdraw
from runs.ledger.append import record
from runs.models import Action, Decision, LedgerEntry, Run
from tests.support.cast import RISKY, actor


def race(*moves):
    start = threading.Barrier(len(moves))

    def play(move):
        start.wait()
        try:
            return move()
        except Conflict as conflict:
            return conflict
        finally:
            connection.close()

    with ThreadPoolExecutor(len(moves)) as pool:
        return list(pool.map(play, moves))


@pytest.mark.django_db(transaction=True)
def test_of_reviewers_an_expiry_and_a_withdrawal_racing_exactly_one_wins(ask, key, reviewer, admin):
    for round in range(12):
        hold = ask(RISKY, run=f"race-{round}")
        Action.objects.filter(pk=hold.pk).update(expires_at=timezone.now() + timedelta(milliseconds=4 * round))
        results = race(
            lambda hold=hold: decide(actor(reviewer), hold, "resume", hold.digest),
            lambda hold=hold: decide(actor(admin), hold, "deny", hold.digest),
            lambda hold=hold: withdraw(key, hold.pk),
            expire_overdue,
        )
        hold.refresh_from_db()
        won = [result.choice for result in results[:2] if isinstance(result, Decision)]
        assert won == {"allowed": ["resume"], "denied": ["deny"], "expired": [], "withdrawn": []}[hold.status]
        assert all("Too late" in str(result) for result in results[:2] if not isinstance(result, Decision))
        assert Run.objects.get(pk=hold.run_id).unsettled_count == 0


def test_a_resume_is_refused_if_its_hold_expires_while_it_is_being_recorded(hold, reviewer, monkeypatch):
    def slow_record(*args, **data):
        monkeypatch.setattr(timezone, "now", lambda: hold.expires_at)
        return record(*args, **data)

    monkeypatch.setattr("runs.gate.decide.record", slow_record)
    with pytest.raises(Conflict, match="has expired"):
        decide(actor(reviewer), hold, "resume", hold.digest)
    assert Action.objects.get().status == "held"
    assert not Decision.objects.exists() and not LedgerEntry.objects.filter(kind="decision").exists()


@pytest.mark.django_db(transaction=True)
def test_racing_repeats_of_one_request_make_one_action(ask):
    actions = race(*[lambda: ask(request_id="same")] * 4)
    assert len({action.pk for action in actions}) == Action.objects.count() == Run.objects.count() == 1


def test_the_loser_is_told_who_won(hold, reviewer, admin):
    decide(actor(reviewer), hold, "deny", hold.digest)
    with pytest.raises(Conflict, match="reviewer has already denied"):
        decide(actor(admin), hold, "resume", hold.digest)


@pytest.mark.parametrize(
    "change",
    [{"id": uuid4()}, {"project_id": 0}, {"run_id": 0}, {"agent": "x"}, {"tool": "x"}, {"arguments": {}}, {"cwd": "/"}],
    ids=lambda change: next(iter(change)),
)
def test_a_decision_on_anything_but_what_was_shown_is_refused(hold, reviewer, change):
    shown = Action.objects.get()
    vars(shown).update(change)
    with pytest.raises(Conflict, match="not the action that you were shown"):
        decide(actor(reviewer), hold, "resume", shown.digest)
    decide(actor(reviewer), hold, "resume", hold.digest)


@pytest.mark.parametrize("machine", [CONSOLE, Actor("agent", "agent"), TRIAL], ids=lambda machine: machine.kind)
def test_only_a_person_decides(hold, machine):
    with pytest.raises(Forbidden):
        decide(machine, hold, "resume", hold.digest)


def test_the_ledger_has_the_decision_and_none_of_its_text(hold, reviewer):
    decide(actor(reviewer), hold, "deny", hold.digest, "a private note")
    body = LedgerEntry.objects.get(kind="decision").body
    assert hold.digest in body
    assert "private" not in body
    assert "git push" not in body


def test_a_claim_keeps_others_off_until_it_lapses_and_blocks_no_decision(hold, reviewer, admin):
    assert claim(actor(reviewer), hold.run)
    assert not claim(actor(admin), hold.run)
    Run.objects.update(claimed_until=timezone.now())
    assert claim(actor(admin), hold.run)
    decide(actor(reviewer), hold, "deny", hold.digest)
    assert not Run.objects.get().claimed


def test_a_note_that_fits_its_box_is_taken_though_a_browser_doubles_its_line_breaks(hold, reviewer):
    typed = "Not this.\n" * 499 + "Ask first."
    assert decide(actor(reviewer), hold, "deny", hold.digest, typed.replace("\n", "\r\n")).note == typed
