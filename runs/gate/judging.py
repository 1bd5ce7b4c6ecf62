"""The model judge's turn on a waiting action."""

import uuid
from datetime import timedelta

from django.utils import timezone

from runs import queues
from runs.announce import announce
from runs.gate.settle import advance, hold_or_clear
from runs.jobs.pace import pace
from runs.judging.case import Judgement
from runs.judging.judge import judge
from runs.leases import lease_end, renewing
from runs.models import Action, rows
from runs.projects import policy_by_id
from runs.recording import locked
from runs.sweeper import chore
from runs.verdicts import case_of, verdict_for, weigh

# After this long with no worker on it, an action is held unscored, where a person will see it.
UNATTENDED = timedelta(minutes=2)
WAITING = "id = %s AND status = 'judging'"


def judge_waiting(action_id: str) -> None:
    pace.note_action()
    pk, owner = uuid.UUID(action_id), uuid.uuid4().hex
    # The same task can be delivered twice.
    if not rows.update_where(Action, f"{WAITING} AND lease_owner = ''", pk, lease_owner=owner, lease_until=lease_end()):
        return
    [action] = rows.select(Action, "id = %s", pk)
    policy = policy_by_id(action.policy_id)
    with renewing(Action.objects.filter(pk=pk, status=Action.Status.JUDGING, lease_owner=owner)):
        _conclude(action, judge(policy.terms.judge, policy.rubric.spec, case_of(action)))


@chore(every=1)
def requeue_lost() -> None:
    now = timezone.now()
    lost = Action.objects.filter(expires_at__gt=now, status=Action.Status.JUDGING, lease_until__lt=now)
    for action in lost.all():
        if not lost.filter(pk=action.pk).update(lease_owner="", lease_until=lease_end()):
            continue
        if now - action.created_at > UNATTENDED:
            name = str(policy_by_id(action.policy_id).terms.judge)
            _conclude(action, Judgement(None, error="No worker judged this action in time.", judge=name))
        else:
            queues.send("live", "judge", str(action.pk))


def _conclude(action: Action, judgement: Judgement) -> None:
    policy = policy_by_id(action.policy_id)
    with locked(pk=action.run_id) as run:
        rows.insert([verdict_for(action, policy.rubric, judgement)])
        # Withdrawn, aborted or judged by another worker meanwhile: the verdict is kept and changes nothing.
        for waiting in rows.select(Action, WAITING, action.pk):
            weigh(waiting, policy.terms, judgement)
            hold_or_clear(waiting, policy.terms)
            rows.save(waiting, "score", "category", "threshold", "hold_reason", "status", "held_at")
            announce(f"action:{action.pk}")
            advance(run)
