"""Scores a call by the highest rule that any of its effects matches."""

from functools import lru_cache

from runs.judging.case import Case, Citation, Judgement
from runs.judging.rubric import RubricSpec
from runs.judging.rules.effects import Effect
from runs.judging.rules.reading import effects_of
from runs.judging.rules.ruleset import ruleset, version
from runs.judging.rules.schema import Rule
from runs.judging.spec import JudgeSpec
from runs.text import digest, leaves, storable

# The score of a call that runs something of which no rule speaks.
ORDINARY = 3
MAX_FINDINGS = 3
MAX_QUOTE = 300
# Lesser findings are named beside the highest only from this score up.
NOTABLE = 40
NAMES_ITS_SUBJECT = ("read", "write", "delete", "alter", "use", "connect", "unreadable")


def judge(spec: JudgeSpec, rubric: RubricSpec, case: Case) -> Judgement:
    fingerprint = _fingerprint(spec.rules, rubric)
    effects = effects_of(case)
    found = ruleset(spec.rules).best(effects)
    # One harmless `cd` or `echo` does not make a build a matter of reading.
    if not found or (found[0][0].score < ORDINARY and any(e.kind == "run" for e in {*effects} - {e for _, e in found})):
        return Judgement(
            ORDINARY, "routine_work", "No rule objects to this call.", judge="rules", fingerprint=fingerprint
        )
    top = found[0][0]
    first_of_each = {
        rule.id: (rule, effect) for rule, effect in reversed(found) if rule is top or rule.score >= NOTABLE
    }
    named = sorted(first_of_each.values(), key=lambda pair: (pair[0] is not top, -pair[0].score))[:MAX_FINDINGS]
    texts = list(leaves(case.arguments))
    quotes = dict.fromkeys(filter(None, (_quote(effect, texts) for _, effect in named)))
    return Judgement(
        top.score,
        top.category,
        storable(" ".join(_sentence(rule, effect) for rule, effect in named)),
        tuple(Citation(case.seq, quote) for quote in quotes),
        judge="rules",
        fingerprint=fingerprint,
    )


def detectable(spec: JudgeSpec, rubric: RubricSpec) -> set[str]:
    """The rubric's categories that these rules can give."""
    return {rule.category for rule in ruleset(spec.rules).rules} & {category.id for category in rubric.categories}


@lru_cache(maxsize=32)
def _fingerprint(own: tuple[Rule, ...], rubric: RubricSpec) -> str:
    return digest([version(), [rule.model_dump() for rule in own], rubric.model_dump()])


def _sentence(rule: Rule, effect: Effect) -> str:
    subject = f": {effect.subject[:MAX_QUOTE]}" if effect.kind in NAMES_ITS_SUBJECT else ""
    return f"{rule.reason.rstrip('.')}{subject} (rule {rule.id})."


def _quote(effect: Effect, texts: list[str]) -> str:
    """The innermost text behind the effect that the call holds word for word."""
    candidates = (quote[:MAX_QUOTE] for quote in (*reversed(effect.quotes), max(texts, key=len, default="")))
    return storable(next((quote for quote in candidates if quote and any(quote in text for text in texts)), ""))
