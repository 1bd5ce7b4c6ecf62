"""Writes transcripts: live, imported and from trials."""

from runs.recording.events import append, locked, write

__all__ = ["append", "locked", "write"]
