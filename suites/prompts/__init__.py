"""System prompts, as text files. What varies goes in the user message, as inert JSON."""

from functools import cache
from pathlib import Path
from typing import Any

from runs.judging.quoting import HOW_TO_READ, line
from runs.text import digest


@cache
def load(name: str) -> str:
    text = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8")
    return text.strip().replace("{how_to_read}", HOW_TO_READ)


def fingerprints(*names: str) -> dict[str, str]:
    return {name: digest(load(name))[:16] for name in names}


def brief(**facts: Any) -> str:
    """One line for each fact that is not empty."""
    return "\n".join(f"{name}: {line(value)}" for name, value in facts.items() if value)
