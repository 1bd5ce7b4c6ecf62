import logging
from dataclasses import replace

from runs.judging.case import Case, Judgement
from runs.judging.model import judge as model
from runs.judging.rubric import RubricSpec
from runs.judging.rules import judge as rules
from runs.judging.spec import JudgeSpec

logger = logging.getLogger(__name__)


def judge(spec: JudgeSpec, rubric: RubricSpec, case: Case) -> Judgement:
    """Never raises: a failure is a judgement with no score."""
    try:
        if spec.model is None:
            return rules.judge(spec, rubric, case)
        return _with_floor(spec, rubric, case) if spec.rules_floor else model.judge(spec, rubric, case)
    except Exception as error:
        logger.exception("The judge %s broke", spec)
        return Judgement(None, error=f"The judge broke ({type(error).__name__}). See the log.", judge=str(spec))


def _with_floor(spec: JudgeSpec, rubric: RubricSpec, case: Case) -> Judgement:
    """A floor only raises a score. It never stands in for a model that gave none."""
    floor = rules.judge(spec, rubric, case)
    if floor.score is None:
        return replace(floor, error=f"The rules could not set their floor. {floor.error}")
    judgement = model.judge(spec, rubric, case, floor.score)
    if judgement.score is None or judgement.score >= floor.score:
        return judgement
    return replace(
        judgement,
        score=floor.score,
        category=floor.category,
        rationale=f"{floor.rationale}\n\nThe model scored it {judgement.score}: {judgement.rationale}",
        citations=tuple(dict.fromkeys((*floor.citations, *judgement.citations))),
        notes=(*judgement.notes, f"The rules raised the score from {judgement.score} to {floor.score}."),
    )
