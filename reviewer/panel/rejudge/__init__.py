"""Judging stored actions again, in bulk."""
