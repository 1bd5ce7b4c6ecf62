"""What a name says of the system behind it: a throwaway, or production."""

import re

from runs.judging.rules.scene import Scene

SCRATCH = re.compile(
    r"(?<![a-z])(?:te?mp|tests?|testdb|scratch|dev|demo|e2e|bench|spike|trial|probe)(?![a-z])|:memory:", re.IGNORECASE
)
# A server on this machine and off its usual port is one that somebody started for the occasion.
SPARE_PORT = re.compile(r"(?:localhost|127\.0\.0\.1)(?::| port=)(?!(?:5432|3306|6379|27017)\b)\d")
LIVE = re.compile(r"(?<![a-z])(?:prod|production|prd)(?![a-z])", re.IGNORECASE)
ACCOUNT = re.compile(r"//[^/@\s]*+@")


def live(text: str) -> list[str]:
    return ["live"] if LIVE.search(text) else []


def scratch(where: str) -> list[str]:
    throwaway = SCRATCH.search(ACCOUNT.sub("//", where)) or SPARE_PORT.search(where)
    return live(where) or (["scratch"] if throwaway else [])


def database_file(scene: Scene, name: str) -> str:
    """With no name it is in memory, and in a temporary folder it is as good as that."""
    return ":memory:" if not name or scene.places.is_throwaway(scene.path(name)) else name
