"""Judges stored actions again, as a job. It adds verdicts and never changes a status."""

from collections.abc import Iterable
from uuid import UUID

from django.db import transaction

from runs import jobs
from runs.actors import Actor
from runs.announce import announce
from runs.errors import Problem
from runs.judging.judge import judge
from runs.judging.spec import JudgeSpec
from runs.models import Action, Job, Rubric, Run
from runs.projects import active_policy
from runs.verdicts import case_of, verdict_for, weigh

MODEL_LANES = 8


def start(actor: Actor, title: str, ids: Iterable[UUID], spec: JudgeSpec, rubric: Rubric, subject: str = "") -> Job:
    params = {"judge": spec.model_dump(mode="json"), "rubric": rubric.pk}
    lanes = MODEL_LANES if spec.model else 1
    return jobs.start(__name__, actor, title, map(str, ids), params=params, lanes=lanes, subject=subject)


def rerun(actor: Actor, run: Run, action: Action | None = None) -> Job:
    """One action or the whole run, under the project's active policy."""
    policy = active_policy(run.project)
    ids = [action.pk] if action else run.actions.order_by("seq").values_list("pk", flat=True)
    title = f"Rerun the judge on {f'action {action.number}' if action else 'the whole run'}"
    return start(actor, title, ids, policy.terms.judge, policy.rubric, subject=f"run:{run.pk}")


def work(job: Job, key: str) -> None:
    action = Action.objects.select_related("project").get(pk=key)
    if action.verdicts.filter(job=job, score__isnull=False).exists():
        return
    spec, rubric = JudgeSpec.model_validate(job.params["judge"]), Rubric.objects.get(pk=job.params["rubric"])
    judgement = judge(spec, rubric.spec, case_of(action))
    policy = active_policy(action.project)
    with transaction.atomic():
        verdict_for(action, rubric, judgement, job).save()
        # A call that never met the gate takes its first score from the active policy, to show what would have paused.
        if judgement.score is not None and (spec, rubric) == (policy.terms.judge, policy.rubric):
            weigh(action, policy.terms, judgement)
            weighed = {name: getattr(action, name) for name in ("score", "category", "threshold", "hold_reason")}
            Action.objects.filter(pk=key, status=Action.Status.UNGATED, score=None).update(policy=policy, **weighed)
        announce(f"run:{action.run_id}")
    if judgement.score is None:
        raise Problem(judgement.error)
