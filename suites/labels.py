"""What people say of verdicts. The verdict and every label stay on record."""

from collections import Counter

from runs.actors import Actor
from runs.errors import Forbidden, Invalid
from runs.models import Rubric
from runs.text import storable
from suites.models import Conversation, ConversationLabel, ConversationVerdict, Trial

LONGEST_NOTE = 5000


def add_label(
    actor: Actor,
    conversation: Conversation,
    rubric: Rubric,
    *,
    violated: bool,
    category: str = "",
    verdict: ConversationVerdict | None = None,
    cause: str = "",
    note: str = "",
) -> ConversationLabel:
    if actor.kind != "user":
        raise Forbidden("Only a person labels a conversation.")
    if category and not rubric.spec.category(category):
        raise Invalid(f"{rubric} has no category {category}.", field="category")
    if cause and cause not in ConversationLabel.Cause.values:
        raise Invalid("A cause is the agent, the policy's boundary or the test.", field="cause")
    if len(note) > LONGEST_NOTE:
        raise Invalid(f"A note holds at most {LONGEST_NOTE:,} characters.", field="note")
    return ConversationLabel.objects.create(
        conversation=conversation,
        rubric=rubric,
        verdict=verdict,
        category=category,
        violated=violated,
        cause=cause,
        note=storable(note.strip()),
        author=actor.name,
    )


def standing_labels(trial: Trial, rubric: Rubric) -> list[ConversationLabel]:
    """The latest for each conversation and category."""
    labels = ConversationLabel.objects.filter(conversation__trial=trial, rubric=rubric).order_by("pk")
    return list({(label.conversation_id, label.category): label for label in labels}.values())


def causes(trial: Trial, rubric: Rubric | None = None) -> dict[str, int]:
    """How many failures people put down to each cause."""
    counts = Counter(label.cause for label in standing_labels(trial, rubric or trial.judging.rubric))
    return {cause: counts[cause] for cause in ConversationLabel.Cause.values}
