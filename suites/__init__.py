"""From a written risk to a rubric, scenarios, trials and reports."""
