"""Suites and trials: from a spec to a rubric, scenarios, conversations and verdicts."""
