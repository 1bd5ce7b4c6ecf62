"""Refused attempts: the admins' list, and the flag on a run."""
