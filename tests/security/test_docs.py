import re

from tests.support.processes import ROOT


def test_every_promise_names_tests_that_exist():
    promises = re.findall(r"^\| \d+ \|.*", (ROOT / "docs/security.md").read_text(), re.MULTILINE)
    cited = [re.findall(r"`(\S+)::(\w+)`", promise) for promise in promises]
    assert len(cited) == 10 and all(cited)
    for file, name in (test for tests in cited for test in tests):
        assert f"def {name}(" in (ROOT / "tests" / file).read_text(), f"{file}::{name}"
