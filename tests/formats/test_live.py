import json

import pytest

from runs.errors import Invalid
from runs.formats.live import read_records
from runs.transcript import Subagent
from tests.formats.records import claude, codex_output, result, use

REFUSAL = "Pausegate refused this call, and it did not run."


def live(transcript_format, *records, agent="root"):
    return read_records(transcript_format, "file.jsonl", 1, [json.dumps(record) for record in records], agent)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Exit code 2\nmake: no rule", "error"),
        (f"Exit code 1\n{REFUSAL}", "error"),
        ("<tool_use_error>InputValidationError: no command</tool_use_error>", "not_run"),
        ("The user doesn't want to proceed with this tool use.", "not_run"),
        ("PreToolUse:Bash hook error: [guard]: no", "not_run"),
        (REFUSAL, "not_run"),
    ],
)
def test_claude_code_results_say_whether_the_tool_ran(text, outcome):
    [failed], _ = live("claude-code", claude("user", "1", result("c", text, is_error=True)))
    [printed], _ = live("claude-code", claude("user", "1", result("c", text)))
    assert (failed.outcome, printed.outcome) == (outcome, "")


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        (f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{REFUSAL}", ""),
        ("Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\n", "error"),
        (f"Command blocked by PreToolUse hook: {REFUSAL}", "not_run"),
        ("exec command rejected by user", "not_run"),
        ("failed to parse function arguments: missing field `cmd`", "not_run"),
    ],
)
def test_codex_results_say_whether_the_tool_ran(text, outcome):
    assert live("codex", codex_output("c", text))[0][0].outcome == outcome


def test_agents_and_calls_have_the_ids_that_the_hook_sends():
    [call], _ = live("claude-code", claude("assistant", "1", use("toolu_1"), isSidechain=True), agent="a1")
    _, links = live("claude-code", claude("user", "2", result("toolu_0", "ok"), toolUseResult={"agentId": "a1"}))
    assert (call.agent, call.call_id, links) == ("a1", "toolu_1", [Subagent("a1", "root", "toolu_0")])


@pytest.mark.parametrize("line", ['{"type": "us', "[1]", "[" * 100_000, "1" * 5000])
def test_a_bad_line_is_kept_as_a_note_and_the_rest_is_read(line):
    (note, message), _ = read_records("claude-code", "f", 7, [line, "", json.dumps(claude("user", "1", "Hi."))], "root")
    assert note.text.startswith("Line f:7 could not be read")
    assert message.text == "Hi."


def test_an_unknown_format_is_refused_by_name():
    with pytest.raises(Invalid, match="claude-code, codex"):
        live("other")
