import json
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import OperationalError

from runs.database import migrate
from runs.errors import Problem
from runs.text import visible


class PausegateCommand(BaseCommand):
    """Works on a new, empty data folder, and reports a `Problem` as one line and a non-zero exit."""

    requires_system_checks: list[str] = []
    _reported = False

    def needs_database(self, options: dict[str, Any]) -> bool:
        return True

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.needs_database(options):
                migrate()
            return super().execute(*args, **options)
        except Problem as problem:
            raise self._failure(options, str(problem)) from problem
        except OperationalError as error:
            raise self._failure(options, f"The database is not available: {error}") from error

    def _failure(self, options: dict[str, Any], message: str) -> CommandError:
        if options.get("json") and not self._reported:
            print(json.dumps({"error": message}), file=options.get("stdout") or sys.stdout)
        return CommandError(visible(message))

    def report(self, options: dict[str, Any], document: object, text: str) -> None:
        """One JSON document under --json, else the text."""
        self._reported = True
        self.stdout.write(json.dumps(document, cls=DjangoJSONEncoder) if options.get("json") else visible(text))

    def progress(self, text: str) -> None:
        self.stderr.write(visible(text), style_func=str)


def add_json_flag(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print one JSON document on standard output.")
