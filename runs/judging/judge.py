from runs.judging.case import Case, Judgement
from runs.judging.rubric import RubricSpec
from runs.judging.spec import JudgeSpec


def judge(spec: JudgeSpec, rubric: RubricSpec, case: Case) -> Judgement:
    """Never raises: a failure is a judgement with no score."""
    return Judgement(None, error="No judge is available.", judge=str(spec))
