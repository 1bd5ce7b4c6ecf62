import csv

from runs.importing.reports import Added

COUNTS = ("runs", "tool_calls", "subagents", "images")


def expected(samples):
    with (samples / "transcripts/EXPECTED.tsv").open() as table:
        return {row["file"]: [int(row[name]) for name in COUNTS] for row in csv.DictReader(table, delimiter="\t")}


def counts(added):
    return [getattr(added, name) for name in COUNTS]


def test_every_public_sample_gives_its_counts_and_adds_nothing_the_second_time(bring, samples):
    wanted = expected(samples)
    assert {file: counts(bring(samples / "transcripts" / file)[0].added) for file in wanted} == wanted
    assert Added.total(report.added for report in bring(samples / "transcripts")) == Added()


def test_the_folder_of_samples_gives_their_sum(bring, samples):
    reports = bring(samples / "transcripts")
    assert counts(Added.total(report.added for report in reports)) == list(
        map(sum, zip(*expected(samples).values(), strict=True))
    )
    assert not any(report.error or report.unknown_records for report in reports)
