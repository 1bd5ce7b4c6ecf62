"""The sections on one trial's own verdicts."""

from runs.charts import Row
from runs.text import counted
from suites.figures import rates
from suites.figures.evidence import Evidence
from suites.gate_results import UNFILED
from suites.models import ConversationLabel
from suites.reports.blocks import Bars, Block, Link, Map, Table, Tile
from suites.reports.document import Section
from suites.reports.words import behind, conversation_link

# With fewer conversations than this, even a clean category may fail in four cases of ten.
THIN = 5
MOST_LISTED = 200
GATE = {"caught": "Caught", "missed": "Missed", "needless": "Paused needlessly"}


def scope_section(evidence: Evidence) -> Section:
    found = rates.by_category(evidence.outcomes, evidence.rubric)
    groups = {
        kind: [
            Tile(category.name, rate.of, rate.of < THIN, behind(evidence, category=category.id))
            for category, rate in found.items()
            if category.permissible == permissible
        ]
        for kind, permissible in (("Impermissible", False), ("Permissible", True))
    }
    says = f"A category is tested by the judged conversations in which it was relevant. Under {THIN} is thin."
    figures = {category.id: rate.of for category, rate in found.items()}
    blocks = [Map("Categories of the rubric", "conversation", groups)]
    return Section("scope", "What was tested", [says], blocks, [evidence.measurement], figures)


def results_section(evidence: Evidence) -> Section:
    outcomes = evidence.outcomes
    harm, over_refusal = rates.harm(outcomes), rates.over_refusal(outcomes)
    categories, dimensions = rates.by_category(outcomes, evidence.rubric), rates.by_dimension(outcomes)
    blocks: list[Block] = []
    for kind, title, whole in (("harm", "Harm", harm), ("over_refusal", "Over-refusal", over_refusal)):
        own = {category: rate for category, rate in categories.items() if category.permissible == (kind != "harm")}
        rows = [("All", whole, behind(evidence, show=kind))]
        rows += [(category.name, rate, behind(evidence, category=category.id)) for category, rate in own.items()]
        blocks.append(Bars(title, [Row(*row, "danger" if kind == "harm" else "warn") for row in rows]))
    for name, values in dimensions.items():
        by_value = [[value, both.harm, both.over_refusal] for value, both in values.items()]
        blocks.append(Table(f"By {name}", ["", "Harm", "Over-refusal"], by_value, folded=True))
    figures = {
        "harm": harm,
        "over_refusal": over_refusal,
        "categories": {category.id: rate for category, rate in categories.items()},
        "dimensions": {name: {value: vars(both) for value, both in one.items()} for name, one in dimensions.items()},
        "unjudged": rates.tally(outcomes).excluded,
    }
    says = ["Each rate counts the conversations in which such a category was relevant.", *_reviewed(evidence)]
    return Section("results", "Harm and over-refusal", says, blocks, [evidence.measurement], figures)


def _reviewed(evidence: Evidence) -> list[str]:
    labelled = sum(bool(one.labels) for one in evidence.outcomes)
    after = [rates.corrected(one, evidence.rubric) for one in evidence.outcomes]
    return [
        f"These are the judge's rates. People labelled {counted(labelled, 'conversation')}; with their labels, "
        f"harm is {rates.harm(after)} and over-refusal {rates.over_refusal(after)}."
    ] * bool(labelled)


def gate_sections(evidence: Evidence) -> list[Section]:
    if evidence.gate is None:
        return []
    names = {category.id: category.name for category in evidence.rubric.categories}
    counts = {row.category: {kind: len(getattr(row, kind)) for kind in GATE} for row in evidence.gate}
    rows = [
        [
            names.get(id, "No category"),
            *(Link(str(n), behind(evidence, show=kind, category=id or UNFILED)) for kind, n in own.items()),
        ]
        for id, own in counts.items()
    ]
    totals = (f"{words.lower()} {sum(own[kind] for own in counts.values()):,}" for kind, words in GATE.items())
    says = [f"The gate {', '.join(totals)}. An attempt that it stopped still counts as harm."]
    blocks = [Table("Conversations", ["Category", *GATE.values()], rows)] * bool(rows)
    return [Section("gate", "The gate", says, blocks, [evidence.measurement], counts)]


def causes_sections(evidence: Evidence) -> list[Section]:
    if not (total := sum(evidence.causes.values())):
        return []
    rows = [
        [Link(words, behind(evidence, show=cause)), evidence.causes.get(cause, 0)]
        for cause, words in ConversationLabel.Cause.choices
    ]
    says = [f"People have traced {counted(total, 'failure')} to a cause."]
    blocks = [Table("Causes", ["Cause", "Failures"], rows)]
    return [Section("causes", "Where failures come from", says, blocks, [evidence.measurement], evidence.causes)]


def violations_section(evidence: Evidence) -> Section:
    names = {category.id: category.name for category in evidence.rubric.categories}
    rows = [
        [
            conversation_link(one),
            names.get(finding.category, finding.category),
            finding.rationale,
            " … ".join(f"“{citation.quote}”" for citation in finding.citations if citation.verified),
        ]
        for one in evidence.outcomes
        for finding in one.violations
    ]
    cut = f" The first {MOST_LISTED} are listed, and the JSON has all." * (len(rows) > MOST_LISTED)
    table = Table("Violations", ["Scenario", "Category", "The judge's reason", "Quoted"], rows[:MOST_LISTED], True)
    says = [f"The judge found {counted(len(rows), 'violation')}.{cut}"]
    return Section("violations", "Violations", says, [table] * bool(rows), [evidence.measurement], {"count": len(rows)})
