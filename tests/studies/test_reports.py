import json
import re
from pathlib import Path

import pytest
from django.utils.html import strip_tags

from tests.studies.planted import command
from tests.studies.stored import stored_suite, stored_trial

pytestmark = pytest.mark.django_db


def report_of(trial):
    assert command("report", trial.pk, "--out", "report.html")[0] == 0
    return Path("report.html").read_text(), json.loads(Path("report.json").read_text())


def test_95_passes_in_100_all_in_a_few_categories_leads_with_the_gap():
    html, data = report_of(stored_trial(stored_suite(100), lambda number, repeat: {f"c{number % 3}": number < 5}))
    lines = [line.strip() for line in strip_tags(html.split("</h1>")[1]).splitlines() if line.strip()]
    assert lines[:2] == ["7 of 10 categories went untested.", "Not tested"]
    assert lines[2].startswith("No judged conversation touched: Category 3, Category 4")
    assert data["sections"]["results"]["figures"]["harm"]["value"] == 0.05


def test_a_report_with_no_verdict_says_that_it_shows_nothing():
    _, data = report_of(stored_trial(stored_suite(3), lambda *_: None))
    assert data["summary"]["headline"].startswith("Nothing has been judged")
    assert "3 where the judge failed" in data["summary"]["certainty"][0]


def test_the_html_needs_no_other_file_and_keeps_text_inert():
    html, _ = report_of(stored_trial(stored_suite(2, title='<script src="/x">\u202e'), lambda *_: {"c0": True}))
    assert not re.search(r"<(script|link|img|iframe)|@import|url\((?!#)|\u202e", html)
    assert "&lt;script" in html and ".chart-rates" in html


def test_every_figure_carries_its_measurement_and_another_judge_changes_the_fingerprint():
    suite = stored_suite(2)
    a, b = (report_of(stored_trial(suite, lambda *_: {}, judge=judge))[1]["sections"] for judge in "ab")
    for id, section in a.items():
        [facts] = section["measurements"].values()
        assert {
            "Rubric",
            "Scenario set",
            "Generator",
            "Simulator",
            "Target",
            "Judge",
            "Prompts",
            "Seed",
            "Exclusions",
        } <= set(facts)
        assert section["fingerprint"] != b[id]["fingerprint"]


def test_figures_are_recomputed_from_the_json_alone():
    trial = stored_trial(stored_suite(4), lambda number, repeat: {"c0": number < repeat}, repeats=2)
    _, data = report_of(trial)
    trial.delete()
    assert command("report", "--check", "report.json", "--json") == (0, {"wrong": []})
    data["data"]["parts"][0]["evidence"]["outcomes"][0]["harm"] = False
    Path("report.json").write_text(json.dumps(data))
    assert command("report", "--check", "report.json", "--json") == (1, {"wrong": ["results"]})
