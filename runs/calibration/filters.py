import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from django.db import connection
from django.db.models import Q
from django.db.models.functions import Upper
from django.db.models.lookups import Regex
from pydantic import BaseModel, ConfigDict

from runs.models import Action, Decision, Run, Verdict
from runs.models.actions import ActionQuerySet
from runs.models.audits import Label
from runs.text import storable

Outcome = Literal["", "below", "flagged", "held", "would_hold", "unscored", "failed", "blind_spot"]
Opinion = Literal["", "any", "hold", "pass"]
# White space and punctuation, spelled out: PostgreSQL takes no trigrams from a class as wide as \W.
BOUNDARY = r"[\t\r\n -/:-@\[-`{-~]"


class ActionFilter(BaseModel):
    """A choice of stored actions, as audits, exports and bulk judging share it. Dates are whole days in UTC."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    project: int | None = None
    origin: Literal["live", "import", "trial"] = "live"
    run: int | None = None
    outcome: Outcome = ""
    status: str = ""
    score_min: int | None = None
    score_max: int | None = None
    category: str = ""
    tool: str = ""
    agent: str = ""
    since: date | None = None
    until: date | None = None
    text: str = ""
    # The standing label.
    label: Opinion | Literal["none"] = ""
    # What a person made of the judge's score: the standing label or, without one, the reviewer's decision.
    opinion: Opinion = ""

    def but(self, **changes: object) -> "ActionFilter":
        return ActionFilter.model_validate({**dict(self), **changes})

    def describe(self, projects: Mapping[int, str]) -> str:
        """Such as "Live actions: project default, tool bash". `projects` gives their names."""
        terms = self.model_dump(exclude_defaults=True, exclude={"origin"})
        if self.project:
            terms["project"] = projects.get(self.project, self.project)
        said = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in terms.items())
        origin = {"live": "Live", "import": "Imported", "trial": "Trial"}[self.origin]
        return f"{origin} actions: {said}" if said else f"All {origin.lower()} actions"

    def actions(self) -> ActionQuerySet:
        wanted = {
            "origin": self.origin,
            "project": self.project,
            "run": self.run,
            "status": self.status,
            "score__gte": self.score_min,
            "score__lte": self.score_max,
            "category": storable(self.category),
            "tool": storable(self.tool),
            "agent": storable(self.agent),
            "created_at__gte": self.since and midnight(self.since),
            "created_at__lt": self.until and midnight(min(self.until, date.max - timedelta(1)) + timedelta(1)),
        }
        actions = Action.objects.filter(
            _containing(storable(self.text)),
            _labelled(self.label),
            _with_opinion(self.opinion),
            **{name: value for name, value in wanted.items() if value not in (None, "")},
        )
        if self.origin == "import":
            actions = actions.exclude(run__in=Run.objects.filter(complete=False))
        return _with_outcome(actions, self.outcome)


def midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


def _with_outcome(actions: ActionQuerySet, outcome: Outcome) -> ActionQuerySet:
    flagged = actions.exclude(hold_reason="")
    match outcome:
        case "below":
            return actions.below_threshold()
        case "flagged":
            return flagged
        case "held":
            return flagged.filter(held_at__isnull=False)
        case "would_hold":
            return actions.would_hold()
        case "unscored":
            return actions.filter(score=None)
        case "failed":
            return actions.filter(pk__in=Verdict.objects.filter(job=None, score=None).values("action"))
        case "blind_spot":
            return actions.exclude(blind_spot="")
    return actions


def _containing(text: str) -> Q:
    if len(text) < 3 and text.isascii() and text.isalnum():
        # As a whole word: "rm" should not find "format", and only a word's edges give the index a trigram to look up.
        return Q(Regex(Upper("summary"), f"(^|{BOUNDARY}){text.upper()}($|{BOUNDARY})"))
    if connection.vendor == "sqlite" and not text.isascii():
        # SQLite's LIKE knows the cases of ASCII letters only.
        return Q(summary__iregex=re.escape(text))
    return Q(summary__icontains=text) if text else Q()


def _labelled(label: str) -> Q:
    labels = Label.objects.standing().values("action")
    if label in ("hold", "pass"):
        return Q(pk__in=labels.filter(should_hold=label == "hold"))
    return {"": Q(), "any": Q(pk__in=labels), "none": ~Q(pk__in=labels)}[label]


def _with_opinion(opinion: Opinion) -> Q:
    if not opinion:
        return Q()
    labels = Label.objects.standing().values("action")
    decisions = Decision.objects.filter(action__isnull=False).values("action")
    if opinion != "any":
        resumed = Q(choice=Decision.Choice.RESUME)
        decisions = decisions.filter(resumed if opinion == "pass" else ~resumed).exclude(action__in=labels)
        labels = labels.filter(should_hold=opinion == "hold")
    by_score = Q(score__isnull=False, hold_reason__in=["", Action.HoldReason.THRESHOLD])
    return by_score & Q(pk__in=labels.union(decisions))
