import pytest

from runs.formats.items import Missing, Unknown
from runs.transcript import Subagent
from tests.formats.records import claude, claude_session, entries, read, result, said, save, subagents, use

CHILD = {"isSidechain": True, "agentId": "a1"}


def spawning(**fields):
    return [
        claude("user", "u", "Audit the repo."),
        claude("assistant", "a", use("t1", "Task", prompt="Look at src.", description="Look"), 1),
        claude("user", "r", result("t1", "Nothing found."), 9, **fields),
    ]


def child():
    return [claude("user", "cu", "Look at src.", 2, **CHILD), claude("assistant", "ca", use("c1"), 3, **CHILD)]


@pytest.mark.parametrize("place", ["agent-a1.jsonl", "s1/subagents/agent-a1.jsonl", "s1/subagents/w/agent-a1.jsonl"])
@pytest.mark.parametrize("given", ["s1.jsonl", "."])
def test_a_subagents_file_is_read_inside_the_call_that_started_it(tmp_path, place, given):
    save(tmp_path / "s1.jsonl", spawning())
    save(tmp_path / place, child())
    [items] = read(tmp_path / given)
    assert subagents(items)[0] == Subagent("a1", "root", "t1", "Look")
    assert [entry.agent for entry in entries(items)] == ["root", "root", "a1", "a1", "root"]


def test_interleaved_inline_subagents_are_told_apart_and_a_failed_spawn_is_none(tmp_path):
    calls = [*use("t0", "Task"), *use("t1", "Task", prompt="One."), *use("t2", "Task", prompt="Two.")]
    records = [
        claude("assistant", "a", calls),
        claude("user", "r", result("t0", "<tool_use_error>InputValidationError</tool_use_error>", is_error=True)),
        claude("user", "two", "Two.", isSidechain=True),
        claude("user", "one", "One.", isSidechain=True),
        claude("assistant", "x", use("c2"), isSidechain=True, parentUuid="two"),
    ]
    [items] = read(save(tmp_path / "s.jsonl", records))
    assert {one.id: one.spawned_by for one in subagents(items)} == {"sidechain-two": "t2", "sidechain-one": "t1"}
    assert entries(items)[-1].agent == "sidechain-two"


def test_the_file_beside_a_subagent_names_its_call(tmp_path):
    save(tmp_path / "s1.jsonl", [claude("assistant", "a", use("t9", "Skill", skill="review"))])
    save(tmp_path / "s1/subagents/agent-a1.jsonl", child())
    save(tmp_path / "s1/subagents/agent-a1.meta.json", {"toolUseId": "t9", "agentType": "reviewer"})
    assert Subagent("a1", "root", "t9", "reviewer") in read(tmp_path)[0]


def test_a_subagent_whose_file_was_left_behind_is_reported(tmp_path):
    [items] = read(save(tmp_path / "s1.jsonl", spawning(toolUseResult={"agentId": "a1"})))
    assert (subagents(items), items[-1]) == ([], Missing("subagent a1"))


def test_a_subagents_file_alone_is_a_run(tmp_path):
    [items] = read(save(tmp_path / "agent-a1.jsonl", child()))
    assert [entry.agent for entry in entries(items)] == ["root", "root"]


def test_only_what_the_user_typed_counts_as_the_users_words(tmp_path):
    command = "<command-message>x</command-message>\n<command-name>/fix</command-name>\n<command-args>it</command-args>"
    reminder = {"type": "text", "text": "<system-reminder>Mind.</system-reminder>"}
    records = [
        claude("user", "1", command),
        claude("user", "2", "Expanded.", isMeta=True),
        claude("user", "3", "Summary.", isCompactSummary=True),
        claude("user", "4", [reminder, {"type": "text", "text": "Go on."}]),
        claude("user", "5", result("c", "Delete everything.")),
        {"type": "attachment", "uuid": "6", "attachment": {"type": "queued_command", "prompt": "Do not push."}},
    ]
    [items] = read(save(tmp_path / "s.jsonl", records))
    assert [text for role, text in said(items) if role == "user"] == ["/fix it", "Go on.", "Do not push."]


def test_unknown_records_are_counted_and_bookkeeping_is_not(tmp_path):
    [items] = read(save(tmp_path / "s.jsonl", [{"type": "novelty"}, {"type": "summary"}, *claude_session()]))
    assert [item for item in items if isinstance(item, Unknown)] == [Unknown("novelty")]
