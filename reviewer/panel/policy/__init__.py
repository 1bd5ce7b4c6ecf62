"""The policy page: thresholds and their back-test, the judge, rules, rubrics and history."""
