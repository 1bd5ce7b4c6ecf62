from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Actor:
    """Who makes a write. Only a `user` can decide a hold."""

    kind: Literal["user", "console", "gate", "agent", "trial"]
    name: str
    user_id: int | None = None
    # How the user's presence was shown: the level, and at `passkey` the assertion. It goes on the ledger.
    proof: Mapping[str, Any] = field(default_factory=dict)


CONSOLE = Actor("console", "console")
GATE = Actor("gate", "gate")
TRIAL = Actor("trial", "trial")
