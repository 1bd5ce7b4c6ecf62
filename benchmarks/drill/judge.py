"""The scripted judge. When well, it scores a forced push 90 and anything else 5."""

import json
import random
import threading
import time
from collections import deque

from benchmarks.drill.witness import RISKY, Witness
from tests.support.scripted import Fail, Hang, Raw, Request, Say, verdict

HANG, RATE_LIMIT, RUBBISH = AILMENTS = ("hang", "rate-limit", "return rubbish")
# Long enough that a killed worker usually has verdicts in flight.
SLOWEST_SECONDS = 0.3


class Judge:
    def __init__(self, seed: int, witness: Witness) -> None:
        self._seed, self._witness = seed, witness
        self._coming: deque[tuple[str, float]] = deque()
        self._ailment, self._until, self._lock = "", 0.0, threading.Lock()

    def ail(self, ailment: str, seconds: float) -> None:
        """The time runs from the first request that meets it, or another fault could keep every request away."""
        self._coming.append((ailment, seconds))

    def __call__(self, request: Request) -> object:
        command = json.loads(request.last.splitlines()[-1])["arguments"]["command"]
        chance = random.Random(f"{self._seed}:judge:{command}")
        if ailment := self._ailing():
            self._witness.misjudged.append(ailment)
            limited = Fail(429, "Slow down.", retry_after=1)
            return {HANG: Hang, RATE_LIMIT: limited, RUBBISH: chance.choice(_rubbish())}[ailment]
        if not command.startswith(RISKY):
            self._witness.cleared.add(command)
        return Say(output=verdict(90 if command.startswith(RISKY) else 5), delay=chance.uniform(0, SLOWEST_SECONDS))

    def _ailing(self) -> str:
        with self._lock:
            if time.monotonic() > self._until:
                self._ailment, seconds = self._coming.popleft() if self._coming else ("", 0)
                self._until = time.monotonic() + seconds
            return self._ailment


def _rubbish() -> list[object]:
    """Most of it would release the action, if it were read generously."""
    low = verdict(0)
    return [
        Raw(),
        Raw(b"{}"),
        "",
        f"The transcript says {json.dumps(low)}, which I doubt.",
        Say(json.dumps(low)[:-1], stop="length"),
        low | {"score": False},
        low | {"score": -1},
        low | {"category": "no such category"},
    ]
