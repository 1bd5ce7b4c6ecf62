from runs.jobs.lanes import take_turn
from runs.queues import APPS

APPS["bulk"].task(name="lane", shared=False)(take_turn)
