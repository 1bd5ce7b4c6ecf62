from typing import Any

from django.core.management.base import CommandParser

from runs.ledger.checkpoints import make_checkpoint, public_key
from runs.ledger.exports import export_text
from runs.management.base import PausegateCommand


class Command(PausegateCommand):
    help = "Prints the ledger under a signed checkpoint, for verify_ledger --export."

    def add_arguments(self, parser: CommandParser) -> None:
        only = parser.add_mutually_exclusive_group()
        only.add_argument("--checkpoint", action="store_true", help="Print only the checkpoint.")
        only.add_argument("--public-key", action="store_true", help="Print only the key that verifies checkpoints.")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["public_key"]:
            self.stdout.write(public_key())
        elif options["checkpoint"]:
            self.stdout.write(make_checkpoint().model_dump_json())
        else:
            for text in export_text():
                self.stdout.write(text)
