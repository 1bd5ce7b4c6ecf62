"""Whether the live judge is failing, and the holds that it left without a score."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef
from django.utils import timezone

from runs.actors import Actor
from runs.announce import announce
from runs.calibration.filters import ActionFilter
from runs.gate import rerun
from runs.models import Action, Job, Verdict

TITLE = "Unscored holds"
# Under `observe` a failure holds nothing, so it shows only while it is this fresh and among this many latest actions.
FRESH, LATEST = timedelta(minutes=10), 50


@dataclass(frozen=True, slots=True)
class Outage:
    unscored_holds: int
    # The judge's latest failure.
    error: str
    # The job that is rejudging them, if one is.
    job: Job | None


def outage() -> Outage | None:
    """Asked for every page, so it reads only unsettled and latest actions."""
    scored = Verdict.objects.filter(action=OuterRef("pk"), score__isnull=False)
    unscored = Action.objects.live().filter(~Exists(scored), hold_reason=Action.HoldReason.UNSCORED)
    held = list(unscored.unsettled().filter(status=Action.Status.HELD).values_list("pk", flat=True))
    failed = sorted(held)[-LATEST:] or _latest_failures()
    if not failed:
        return None
    verdicts = Verdict.objects.filter(action__in=failed, score=None).order_by("-pk")
    return Outage(len(held), verdicts.values_list("error", flat=True).first() or "", _running())


def rejudge_holds(actor: Actor) -> Job:
    """Each under its project's active policy. They stay held, whatever they score."""
    holds = ActionFilter(outcome="unscored", status=Action.Status.HELD)
    job = _running() or rerun.rejudge(actor, TITLE, rerun.Plan(filter=holds))
    announce("queue")
    return job


def _running() -> Job | None:
    return Job.objects.filter(status=Job.Status.RUNNING, subject=rerun.BULK, title=TITLE).first()


def _latest_failures() -> list[UUID]:
    """Each project's last answered action, where that was allowed with no score."""
    recent = Action.objects.live().filter(created_at__gt=timezone.now() - FRESH).order_by("-created_at")[:LATEST]
    rows = list(recent.values_list("project", "pk", "status", "hold_reason", "score"))
    last = {
        project: (pk, status == Action.Status.ALLOWED and reason == Action.HoldReason.UNSCORED and score is None)
        for project, pk, status, reason, score in reversed(rows)
        if reason or score is not None
    }
    return [pk for pk, failed in last.values() if failed]
