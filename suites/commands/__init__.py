"""The subcommands of `suite`, one module each, found by name. A trailing underscore is dropped from the name.

A module's docstring is its help. It has `add_arguments(parser)` and `run(options) -> Result`, and raises a
`Problem` for bad input.
"""

import sys
from dataclasses import dataclass
from typing import Any

from runs.text import visible


@dataclass(frozen=True)
class Result:
    text: str
    # What `--json` prints.
    data: Any
    exit_code: int = 0


def say(text: str) -> None:
    """Progress and warnings go to standard error."""
    print(visible(text), file=sys.stderr, flush=True)
