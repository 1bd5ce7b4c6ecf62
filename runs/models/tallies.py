from django.db import models

from runs.models.fields import ExactJSONField
from runs.models.projects import Project


class Tally(models.Model):
    """A past day's live actions, counted, so that a back-test need not read them. The day is in UTC."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    # [[tool, category, score, hold reason, how many]]
    rows = ExactJSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day"], name="tally_day")]
