"""Transcript + rubric -> verdict, by rules or by a model. Knows nothing of the gate or the database."""
