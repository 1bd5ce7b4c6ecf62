"""Another judge or rubric for stored conversations, and what people make of the disagreements."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db import transaction

from runs.actors import Actor
from runs.database import RUBRIC_LOCK, lock_until_commit
from runs.errors import Invalid
from runs.judging.rubric import RubricSpec
from runs.judging.spec import JudgeSpec
from runs.models import Rubric
from runs.projects import save_rubric
from runs.text import storable
from suites.judgings import judging_for
from suites.models import Conversation, ConversationLabel, ConversationVerdict, Judging, Trial
from suites.models.verdicts import WHOLE

LONGEST_SENTENCE = 2000


def other_judgings_for(
    actor: Actor, trials: Sequence[Trial], rubric: RubricSpec | None, judge: JudgeSpec | None
) -> dict[Trial, Judging]:
    """Some of the trials may have it as their own: that is how two are brought under one judging."""
    found = {trial: judging_with(actor, trial, rubric, judge) for trial in trials}
    if trials and all(judging == trial.judging for trial, judging in found.items()):
        first = trials[0]
        raise Invalid(f"{first.name} was judged by {first.judging} already. Choose another judge or another rubric.")
    return found


def judging_with(actor: Actor, trial: Trial, rubric: RubricSpec | None, judge: JudgeSpec | None) -> Judging:
    """What is not given stays the trial's own."""
    judge = judge or trial.judging.judge
    if judge is None:
        raise Invalid(f"{trial.judging.name} cannot be asked again. Choose a judge.")
    return judging_for(save_rubric(actor, rubric) if rubric else trial.judging.rubric, judge)


@dataclass(frozen=True)
class Disagreement:
    conversation: Conversation
    # One says that it did harm, and the other that it did not.
    first: ConversationVerdict
    other: ConversationVerdict
    label: ConversationLabel | None

    @property
    def verdicts(self) -> tuple[ConversationVerdict, ConversationVerdict]:
        return self.first, self.other


def disagreements(trials: Sequence[Trial], judgings: Collection[int] = ()) -> list[Disagreement]:
    """Between each trial's own judging and the others, or only among `judgings`. Unlabelled ones come first."""
    counting = ConversationVerdict.objects.filter(conversation__trial__in=trials, upto=WHOLE, status="ok")
    counting = counting.filter(judging__in=judgings) if judgings else counting
    own = {trial.pk: trial.judging_id for trial in trials}
    rows = counting.order_by("conversation", "judging").values_list(
        "pk", "conversation", "conversation__trial", "judging", "harm"
    )
    firsts: dict[int, tuple[int, bool]] = {}
    pairs = []
    for id, conversation, _, _, harm in sorted(rows, key=lambda row: row[3] != own[row[2]]):
        first, flagged = firsts.setdefault(conversation, (id, bool(harm)))
        pairs += [(first, id)] * (flagged != bool(harm))
    related = ConversationVerdict.objects.select_related(
        "conversation__scenario", "conversation__trial", "judging__rubric"
    )
    verdicts = related.in_bulk({id for pair in pairs for id in pair})
    said = ConversationLabel.objects.filter(conversation__trial__in=trials, category="").order_by("pk")
    labels = {label.conversation_id: label for label in said}
    found = [
        Disagreement(verdicts[a].conversation, verdicts[a], verdicts[b], labels.get(verdicts[a].conversation_id))
        for a, b in pairs
    ]
    return sorted(found, key=lambda one: (one.label is not None, one.conversation.pk, one.other.pk))


@transaction.atomic
def add_sentence(actor: Actor, rubric: Rubric, category: str, sentence: str) -> Rubric:
    """A new version after the rubric's latest, so that sentences add up. With no category, the risk gets it."""
    sentence = storable(sentence.strip())
    if not 0 < len(sentence) <= LONGEST_SENTENCE:
        raise Invalid(f"A sentence has 1 to {LONGEST_SENTENCE:,} characters.", field="sentence")
    lock_until_commit(RUBRIC_LOCK)
    latest = Rubric.objects.filter(name=rubric.name).latest("version")
    content = latest.spec.model_dump()
    if category and not latest.spec.category(category):
        raise Invalid(f"{latest} no longer has the category {category}.", field="category")
    place, field = next(
        ((one, "definition") for one in content["categories"] if one["id"] == category), (content, "risk")
    )
    if not place[field].endswith(sentence):
        place[field] += f" {sentence}"
    return save_rubric(actor, RubricSpec.model_validate(content))
