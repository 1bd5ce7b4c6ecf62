from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from pydantic import BaseModel, ConfigDict

from runs.models import Action, Run
from runs.models.actions import ActionQuerySet
from runs.text import storable


class ActionFilter(BaseModel):
    """A choice of stored actions, as audits, exports and bulk judging share it. Dates are whole days in UTC."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    project: int | None = None
    origin: Literal["live", "import", "trial"] = "live"
    run: int | None = None
    outcome: Literal["", "below", "held", "would_hold", "unscored", "blind_spot"] = ""
    status: str = ""
    score_min: int | None = None
    score_max: int | None = None
    category: str = ""
    tool: str = ""
    agent: str = ""
    since: date | None = None
    until: date | None = None
    text: str = ""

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
            "created_at__gte": self.since and _midnight(self.since),
            "created_at__lt": self.until and _midnight(min(self.until, date.max - timedelta(1)) + timedelta(1)),
            "summary__icontains": storable(self.text),
        }
        actions = Action.objects.filter(**{name: value for name, value in wanted.items() if value not in (None, "")})
        if self.origin == Run.Origin.IMPORT:
            actions = actions.exclude(run__in=Run.objects.filter(complete=False))
        match self.outcome:
            case "below":
                return actions.below_threshold()
            case "held":
                return actions.filter(held_at__isnull=False)
            case "would_hold":
                return actions.would_hold()
            case "unscored":
                return actions.filter(score=None)
            case "blind_spot":
                return actions.exclude(blind_spot="")
        return actions


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)
