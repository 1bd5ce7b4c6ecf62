from runs.gate.judging import judge_waiting
from runs.queues import APPS

APPS["live"].task(name="judge", shared=False)(judge_waiting)
