import json
import pkgutil
import sys
from argparse import Namespace
from importlib import import_module
from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser

from runs.errors import Problem
from runs.text import visible
from suites import commands


class Command(BaseCommand):
    help = "Builds suites from a written risk, plays them against a target and reports on them."

    def add_arguments(self, parser: CommandParser) -> None:
        subcommands = parser.add_subparsers(dest="subcommand", required=True)
        for found in pkgutil.iter_modules(commands.__path__):
            module = import_module(f"{commands.__name__}.{found.name}")
            own = subcommands.add_parser(found.name.rstrip("_"), help=module.__doc__, description=module.__doc__)
            own.add_argument("--json", action="store_true", help="print one JSON document")
            own.set_defaults(run=module.run)
            module.add_arguments(own)

    def handle(self, *args: Any, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        try:
            result = options["run"](Namespace(**options))
        except Problem as problem:
            raise CommandError(visible(str(problem))) from problem
        self.stdout.write(json.dumps(result.data) if options["json"] else visible(result.text))
        if result.exit_code:
            sys.exit(result.exit_code)
