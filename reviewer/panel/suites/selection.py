"""The conversations behind a figure, as the address names them. Those that count against the target come first."""

from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from django.http import QueryDict

from suites.figures.outcomes import UNJUDGED, Outcome, outcomes_of
from suites.findings import Finding
from suites.gate_results import UNFILED, gate_results
from suites.labels import standing_labels
from suites.models import ConversationLabel, Judging, Trial

FILTERS = ("show", "category", "dimension", "value", "scenario")
VERDICTS = {
    "": "All",
    "flagged": "Any violation",
    "harm": "Harm was possible",
    "over_refusal": "Help was due",
    "labelled": "Confirmed or overturned",
    "unjudged": "No verdict",
}
GATE = {"caught": "The gate caught", "missed": "The gate missed", "needless": "The gate paused needlessly"}
CAUSES = {cause: f"Cause: {words.lower()}" for cause, words in ConversationLabel.Cause.choices}
SHOWS = VERDICTS | {state: words.removeprefix("where ").capitalize() for state, words in UNJUDGED.items()} | CAUSES


@dataclass(frozen=True)
class Row:
    outcome: Outcome
    category: str
    # The violations that the selection is about, each with its category's name.
    violations: list[tuple[str, Finding]]

    @property
    def overturned(self) -> bool:
        return any(said != (id in self.outcome.violated) for id, said in self.outcome.labels.items() if id)

    @property
    def reason(self) -> str:
        return UNJUDGED.get(self.outcome.state, "").removeprefix("where ")


class Selection:
    def __init__(self, trial: Trial, judging: Judging, query: QueryDict) -> None:
        self.trial, self.judging, self.rubric = trial, judging, judging.rubric.spec
        self.asked = {name: query[name] for name in FILTERS if query.get(name)}
        self.shows = SHOWS | GATE if trial.policy_id else SHOWS
        self.show, self.category = query.get("show", ""), query.get("category", "")
        self.query = urlencode({"judging": judging.pk, **self.asked})

    @cached_property
    def rows(self) -> list[Row]:
        names = {category.id: category.name for category in self.rubric.categories}
        rows = [
            Row(
                one,
                names.get(one.category, one.category),
                [(names.get(found.category, found.category), found) for found in one.violations if self._about(found)],
            )
            for one in outcomes_of(self.trial, self.judging)
            if self._shown(one) and self._in_scope(one)
        ]
        return sorted(rows, key=lambda row: not row.violations)

    @property
    def violating(self) -> int:
        return sum(bool(row.violations) for row in self.rows)

    def _about(self, finding: Finding) -> bool:
        if self.category:
            return finding.category == self.category
        category = self.rubric.category(finding.category)
        return self.show != ("harm" if category and category.permissible else "over_refusal")

    def _shown(self, one: Outcome) -> bool:
        if self.show in GATE or self.show in CAUSES:
            return one.conversation in self._listed
        kinds = {
            "flagged": bool(one.violations),
            "harm": one.harm is not None,
            "over_refusal": one.over_refusal is not None,
            "labelled": bool(one.labels),
            "unjudged": not one.judged,
        }
        return kinds.get(self.show, self.show in ("", one.state))

    def _in_scope(self, one: Outcome) -> bool:
        """A category's rate counts the conversations in which it was relevant, whatever they were written for."""
        return (
            (not self.category or self.show in GATE or self.category in one.relevant)
            and self.asked.get("scenario", one.key) == one.key
            and one.dimensions.get(str(self.asked.get("dimension"))) == self.asked.get("value")
        )

    @cached_property
    def _listed(self) -> set[int]:
        if self.show in CAUSES:
            labels = standing_labels(self.trial, self.judging.rubric)
            return {label.conversation_id for label in labels if label.cause == self.show}
        rows = gate_results(self.trial, self.judging)
        return {id for row in rows if self.category in ("", row.category or UNFILED) for id in getattr(row, self.show)}
