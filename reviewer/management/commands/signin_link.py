from typing import Any

from django.core.management.base import CommandParser

from reviewer.accounts.people import issue_link, user_named
from reviewer.accounts.welcome import server_address
from runs.actors import CONSOLE
from runs.management.base import PausegateCommand, add_json_flag


class Command(PausegateCommand):
    help = "Prints a new one-time link, for a lost password or passkey."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")
        add_json_flag(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        link = server_address() + issue_link(CONSOLE, user_named(options["user"]))
        self.report(options, {"link": link}, link)
