"""Reads specs, rubrics and scenarios from files."""

from suites.documents import parse_yaml, validate

__all__ = ["parse_yaml", "validate"]
