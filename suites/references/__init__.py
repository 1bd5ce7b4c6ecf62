"""Outside lists that a suite's coverage is measured against."""
