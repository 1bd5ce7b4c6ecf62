"""Imports files one at a time. A broken one is reported and does not stop the rest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from runs.errors import Problem
from runs.formats.detect import Format
from runs.formats.files import Broken, File
from runs.formats.items import Transcript
from runs.formats.sources import Source, Survey
from runs.importing.matching import Identity
from runs.importing.recovery import undo_dead_imports
from runs.importing.reports import MAX_LISTED, Added, FileReport, tally
from runs.importing.staging import Staged
from runs.importing.storing import Storing
from runs.models import Project
from runs.text import digest

# Told what share of the bytes is done, and the file in hand. It may raise `Stopped`.
Progress = Callable[[float, str], object]


class Stopped(Problem):
    """Ends an import. The run in hand is undone, and those before it stay."""


def import_paths(project: Project, paths: Sequence[Path], progress: Progress = lambda *_: None) -> Iterator[FileReport]:
    with ExitStack() as stack:
        survey = Survey(stack)
        survey.add_paths(paths)
        yield from Importer(project, progress).run(survey)


def import_upload(project: Project, folder: Path, progress: Progress) -> Iterator[FileReport]:
    with ExitStack() as stack:
        survey = Survey(stack)
        survey.add_upload(File(folder, folder))
        yield from Importer(project, progress).run(survey)


class Importer:
    def __init__(self, project: Project, progress: Progress) -> None:
        self.project, self.progress = project, progress
        self.share = 0.0
        self.touched: set[int] = set()

    def run(self, survey: Survey) -> Iterator[FileReport]:
        undo_dead_imports()
        yield from (FileReport(broken.file, "failed", error=str(broken)) for broken in survey.failures)
        yield from (FileReport(file, "skipped") for file in survey.skipped)
        sizes = [source.size for source in survey.sources]
        total, done = sum(sizes), 0
        for source, size in zip(survey.sources, sizes, strict=True):
            yield self._file(source, done / total, size / total)
            done += size
            self.share = done / total

    def _file(self, source: Source, start: float, span: float) -> FileReport:
        report = FileReport(str(source.file), "unchanged", source.head.format.value)

        def tick(written: float = 0) -> None:
            # How many runs a file holds is not known beforehand, so each takes most of what is left of it.
            left = 0.1 / len(report.run_ids) if report.run_ids else 1
            self.share = max(self.share, start + span * (1 - left + left * 0.9 * written))
            self.progress(self.share, report.file)

        try:
            for number, transcript in enumerate(source.transcripts()):
                tick()
                self._transcript(transcript, number, source, report, tick)
            if not report.run_ids and source.named:
                raise Broken(report.file, "it holds no messages")
        except Stopped:
            raise
        except (Problem, OSError, RecursionError) as error:
            broken = error if isinstance(error, Broken) else Broken(report.file, getattr(error, "strerror", error))
            report.status, report.error = "failed", str(broken)
        else:
            changed = report.added != Added()
            report.status = "imported" if changed else "unchanged" if report.run_ids else "skipped"
        return report

    def _transcript(
        self, transcript: Transcript, number: int, source: Source, report: FileReport, tick: Callable[..., object]
    ) -> None:
        kind = source.head.format
        staged = Staged(transcript, tick, exact=kind == Format.EXPORT)
        unknown = Counter(report.unknown_records)
        for record_type, count in staged.unknown.items():
            tally(unknown, record_type, count)
        missing = list(dict.fromkeys([*report.missing, *staged.missing]))
        report.unknown_records, report.missing = dict(unknown), missing[:MAX_LISTED]
        if not len(staged.entries):
            return
        # With no session id, a file is known by its name when it grows, and by its content when it is renamed.
        identity = Identity(
            digest([kind, transcript.session or [source.file.name.name, number]]),
            staged.opening,
            digest([kind, transcript.session or number, staged.whole]),
        )
        taken = () if transcript.session and kind != Format.ATIF else self.touched
        run, added = Storing(self.project, staged, identity, transcript.name, kind, report.file, tick, taken).store()
        self.touched.add(run.pk)
        report.run_ids.append(run.pk)
        report.added = Added.total([report.added, added])
