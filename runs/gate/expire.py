from django.utils import timezone

from runs.actors import GATE
from runs.gate.settle import abort, advance, settle
from runs.ledger.append import record
from runs.models import Action
from runs.projects import policy_by_id
from runs.recording import locked
from runs.sweeper import chore


@chore(every=1)
def expire_overdue() -> None:
    """An expiry is a refusal by the gate, never a person's decision."""
    now = timezone.now()
    for run_id in set(Action.objects.filter(expires_at__lte=now).values_list("run_id", flat=True)):
        with locked(pk=run_id) as run:
            ends_run = False
            for action in run.actions.filter(expires_at__lte=now).order_by("number"):
                aborts = (
                    action.status == Action.Status.HELD and policy_by_id(action.policy_id).terms.on_expiry == "abort"
                )
                ends_run |= aborts
                settle(run, action, Action.Status.EXPIRED)
                record(
                    "expiry",
                    GATE,
                    project=run.project_id,
                    run=run.pk,
                    action=str(action.pk),
                    subject=action.digest,
                    aborts=aborts,
                )
            if ends_run:
                abort(run, "Pausegate aborted this run: nobody answered its hold in time. Stop now.")
            advance(run)
