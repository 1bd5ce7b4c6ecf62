"""What agents, reviewers and the judge saw for themselves, kept apart from the database that is on trial."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pausegate_client.answers import Answer

RISKY = "git push --force origin "


@dataclass(frozen=True)
class Receipt:
    """The server's acknowledgement of an action."""

    id: str
    run: str
    command: str


@dataclass(frozen=True)
class Call:
    """One `ask`, from its first request to its answer. Every command in a drill is unique."""

    command: str
    answer: Answer
    asked_at: datetime
    answered_at: datetime
    # Nothing but a verdict or a decision should end it.
    patient: bool = True


@dataclass(frozen=True)
class Press:
    """A reviewer's choice. `subject` is an action's id or, for a whole run, the run's."""

    reviewer: str
    subject: str
    choice: str
    # "unknown" where the reply was lost, so that either may be true.
    result: Literal["accepted", "too late", "unknown"]


@dataclass
class Witness:
    """Threads only ever add to it."""

    receipts: set[Receipt] = field(default_factory=set)
    # (run, event id)
    events: set[tuple[str, str]] = field(default_factory=set)
    calls: list[Call] = field(default_factory=list)
    presses: list[Press] = field(default_factory=list)
    # The commands to which the scripted judge gave a readable, low score.
    cleared: set[str] = field(default_factory=set)
    # How the judge failed, an entry for each request.
    misjudged: list[str] = field(default_factory=list)
    # Requests of agents that brought no answer.
    failures: list[str] = field(default_factory=list)
