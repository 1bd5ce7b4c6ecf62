import os
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from reviewer.operations.backups import SECRET_KEY, restore
from runs.management.base import PausegateCommand, add_json_flag


class Command(PausegateCommand):
    help = "Loads a backup into an empty database of either kind. This also moves SQLite to PostgreSQL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="A file that `backup` wrote.")
        add_json_flag(parser)

    def needs_database(self, options: dict[str, Any]) -> bool:
        return False

    def handle(self, *args: Any, **options: Any) -> None:
        manifest = restore(options["file"].expanduser())
        text = f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC. Check it with verify_ledger.\n{manifest}"
        if manifest.has_secret_key and os.environ.get("PAUSEGATE_SECRET_KEY"):
            self.progress(
                "PAUSEGATE_SECRET_KEY overrides the restored key. To sign checkpoints as before, "
                f"set it to the contents of {settings.DATA_DIR / SECRET_KEY}."
            )
        self.report(options, manifest.summary(), text)
