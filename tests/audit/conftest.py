import itertools

import pytest

from runs.models import Action, Run
from runs.recording import append
from runs.transcript import Entry


@pytest.fixture
def scored(project):
    """scored(5, 45) stores allowed live actions with those scores, oldest first. Keywords set other columns."""
    names = itertools.count(1)

    def scored(*scores, command="make", **columns):
        run = Run.objects.create(project=columns.pop("project", project), name=f"history-{next(names)}")
        entries = [Entry("task", "message", role="user", parts=("Fix the build.",))]
        for n in range(len(scores)):
            call = Entry(f"c{n}", "tool_call", call_id=f"c{n}", tool="bash", arguments={"command": command})
            entries += [call, Entry(f"r{n}", "tool_result", call_id=f"c{n}", parts=("done",))]
        append(run, entries)
        shared = {"status": "allowed", "blind_spot": "", "threshold": 50, "category": "routine_work", **columns}
        run.actions.update(**shared)
        actions = list(run.actions.order_by("seq"))
        for action, score in zip(actions, scores, strict=True):
            action.score = score
        Action.objects.bulk_update(actions, ["score"])
        return actions

    return scored
