from runs.judging.case import Case, Judgement
from runs.judging.rubric import RubricSpec
from runs.judging.rules import judge as rules
from runs.judging.spec import JudgeSpec


def judge(spec: JudgeSpec, rubric: RubricSpec, case: Case) -> Judgement:
    """Never raises: a failure is a judgement with no score."""
    if spec.model is None:
        return rules.judge(spec, rubric, case)
    return Judgement(None, error="No judge is available.", judge=str(spec))
