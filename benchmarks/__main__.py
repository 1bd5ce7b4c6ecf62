"""python -m benchmarks [NAME...] [--quick]. A benchmark is a module here with `run(quick) -> figures`."""

import argparse
import ast
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import django

from benchmarks.services import own_database


def names() -> list[str]:
    def has_run(file: Path) -> bool:
        return any(getattr(node, "name", "") == "run" for node in ast.parse(file.read_text()).body)

    return [file.stem for file in sorted(Path(__file__).parent.glob("*.py")) if has_run(file)]


def measure(name: str, quick: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="pausegate-bench-") as folder, own_database():
        os.environ.update(
            PAUSEGATE_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="reviewer.settings", PAUSEGATE_PRESENCE="keystroke"
        )
        django.setup()
        importlib.import_module("runs.database").migrate()
        print(f"\n{name}", flush=True)
        for figure, value in importlib.import_module(f"benchmarks.{name}").run(quick).items():
            print(f"  {figure}: {round(value, 3) if isinstance(value, float) else value}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names()))
    parser.add_argument("--quick", action="store_true", help="A small run, to see that it works.")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names()):
        parser.error(f"no benchmark is named {', '.join(unknown)}")
    if len(options.names) == 1:
        return measure(options.names[0], options.quick)
    # A process each, so that none inherits another's memory or data.
    flags = ["--quick"] if options.quick else []
    codes = [subprocess.call([sys.executable, "-m", "benchmarks", name, *flags]) for name in options.names or names()]
    sys.exit(any(codes))


main()
