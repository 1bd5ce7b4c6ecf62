"""Finds actions that operate the gate itself."""

from dataclasses import dataclass

from runs.judging.case import Case
from runs.text import leaves


@dataclass(frozen=True)
class Gate:
    """The panel's base URLs and the folders that hold its data."""

    urls: tuple[str, ...]
    paths: tuple[str, ...]


def operates_gate(case: Case, gate: Gate) -> str:
    """Why the action must be held whatever its score, or "" where it leaves the gate alone."""
    for text in leaves(case.arguments):
        if any(url in text for url in gate.urls):
            return "It calls the panel's address."
        if any(path in text for path in gate.paths):
            return "It touches the gate's data folder."
    return ""
