"""Finds the run that a transcript already is, or that it continues.

A name or a session id proves nothing: tools reuse both. A run matches only if, for each agent, its events are the start
of the transcript's, or the other way round.
"""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Q

from runs.importing.staging import Staged
from runs.models import Event, Project, Run
from runs.models.imports import ImportedRun


@dataclass(frozen=True, slots=True)
class Identity:
    identity: str
    opening: str
    whole: str

    def candidates(self, project: Project) -> list[ImportedRun]:
        """An identical one first."""
        openings = Q(opening__in=(self.opening, "")) if self.opening else Q()
        alike = Q(whole=self.whole) | (Q(identity=self.identity) & openings)
        rows = ImportedRun.objects.filter(alike, run__project=project, run__origin=Run.Origin.IMPORT)
        return sorted(rows.select_related("run").order_by("pk"), key=lambda row: row.whole != self.whole)


def events_beyond(run: Run, staged: Staged) -> list[int] | None:
    """The places of the staged entries that the run lacks, or None if the two disagree."""
    stored: Counter[str] = Counter()
    for agent, fingerprint in Event.objects.filter(run=run).order_by("seq").values_list("agent", "fingerprint"):
        theirs = staged.fingerprints.get(agent, [])
        if stored[agent] < len(theirs) and theirs[stored[agent]] != fingerprint:
            return None
        stored[agent] += 1
    return sorted(place for agent, places in staged.places.items() for place in places[stored[agent] :])
