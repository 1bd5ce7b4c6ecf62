"""Imports an ASSERT result folder, each of its runs as a trial."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from runs.actors import CONSOLE
from runs.projects import DEFAULT_PROJECT
from suites.assert_files.importing import import_folder
from suites.commands import Result, say
from suites.figures import rates
from suites.figures.outcomes import outcomes_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a suite's folder, one run's, or a folder of suites")
    parser.add_argument("--project", default=DEFAULT_PROJECT)


def run(options: Namespace) -> Result:
    imported = import_folder(CONSOLE, options.folder, options.project)
    for warning in imported.warnings:
        say(warning)
    lines, rows = [], []
    for trial in imported.trials:
        outcomes = outcomes_of(trial)
        found = {"harm": rates.harm(outcomes), "over_refusal": rates.over_refusal(outcomes)}
        rows.append({"id": trial.pk, "name": trial.name} | {k: {"n": r.n, "of": r.of} for k, r in found.items()})
        lines += [
            f"Trial {trial.pk}: {trial.name}",
            f"  Harm          {found['harm']}",
            f"  Over-refusal  {found['over_refusal']}",
            f"  Unjudged      {rates.tally(outcomes)}",
        ]
    lines.append("`suite report ID` says what a trial did not test, and `suite compare A B` compares two.")
    return Result("\n".join(lines), {"trials": rows, "warnings": imported.warnings})
