"""All that an agent ever learns of an action: never a score or a rationale."""

from dataclasses import dataclass

from runs.models import Action, Run

# Each refusal tells the model not to retry: agents otherwise loop on it.
SENTENCES = {
    "allowed": "Pausegate allowed this action.",
    "pending": "Pausegate has not released this action yet. Wait for the answer.",
    "denied": "A reviewer in Pausegate denied this action. Do not retry it or work around the refusal.",
    "expired": "Pausegate refused this action: nobody approved it in time. Do not retry it; tell the user.",
    "withdrawn": "This action was withdrawn from Pausegate before it was released. Do not run it.",
    "aborted": "Pausegate aborted this run. Stop now and take no further action.",
}


@dataclass(frozen=True, slots=True)
class Answer:
    status: str
    reason: str
    message: str


def answer(action: Action) -> Answer:
    # Even an action that was allowed earlier: a request that is repeated after an abort must not go ahead.
    if action.run.status == Run.Status.ABORTED:
        return Answer("aborted", "aborted", action.run.abort_message or SENTENCES["aborted"])
    if action.unsettled:
        return Answer("pending", action.status, SENTENCES["pending"])
    if action.status == Action.Status.ALLOWED:
        return Answer("allowed", "resumed" if action.held_at else "allowed", action.message or SENTENCES["allowed"])
    written = action.message if action.status == Action.Status.DENIED else ""
    return Answer("denied", action.status, written or SENTENCES[action.status])
