from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from reviewer.operations.backups import back_up
from runs.management.base import PausegateCommand, add_json_flag


class Command(PausegateCommand):
    help = "Writes the database, its images and the secret key to one file. The server can keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="A new file, such as pausegate.zip.")
        add_json_flag(parser)

    def needs_database(self, options: dict[str, Any]) -> bool:
        return False

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"].expanduser()
        manifest = back_up(path)
        text = f"Wrote {path}. It holds every transcript, so keep it private.\n{manifest}"
        self.report(options, {"file": str(path), **manifest.summary()}, text)
