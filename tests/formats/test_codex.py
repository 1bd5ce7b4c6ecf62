import json

import zstandard

from runs.transcript import Subagent
from tests.formats.records import (
    codex,
    codex_call,
    codex_message,
    codex_output,
    codex_session,
    entries,
    jsonl,
    read,
    said,
    save,
    subagents,
)


def test_events_that_repeat_items_are_read_once(tmp_path):
    [items] = read(save(tmp_path / "r.jsonl", codex_session()))
    assert said(items)[1:] == [("user", "Fix the build."), ("assistant", "It fails.")]
    assert said(items)[0][0] == "system"
    [call] = entries(items, "tool_call")
    assert (call.arguments, call.cwd) == ({"cmd": "make"}, "/srv/app")


def test_a_prompt_that_only_an_event_holds_is_kept_once(tmp_path):
    first, second = (codex("event_msg", type="user_message", message=text) for text in ("One.", "Two."))
    [items] = read(save(tmp_path / "r.jsonl", [first, second, codex_message("user", "Two.")]))
    assert said(items) == [("user", "One."), ("user", "Two.")]


def test_every_kind_of_call_is_a_call(tmp_path):
    records = [
        codex("response_item", type="custom_tool_call", call_id="1", name="apply_patch", input="*** Begin Patch"),
        codex("response_item", type="local_shell_call", call_id="2", action={"command": ["ls"], "env": None}),
        codex("response_item", type="web_search_call", action={"query": "tls"}),
        codex("response_item", type="function_call", call_id="3", name="send", namespace="mcp__mail__", arguments="{"),
    ]
    [items] = read(save(tmp_path / "r.jsonl", records))
    assert [(call.tool, call.arguments) for call in entries(items, "tool_call")] == [
        ("apply_patch", {"input": "*** Begin Patch"}),
        ("local_shell", {"command": ["ls"]}),
        ("web_search", {"query": "tls"}),
        ("mcp__mail__send", "{"),
    ]


def test_the_earliest_rollouts_have_no_envelope(tmp_path):
    output = json.dumps({"output": "no rule", "metadata": {"exit_code": 2}})
    records = [{"id": "t", "timestamp": "2025-08-01T10:00:00Z", "instructions": None}, {"record_type": "state"}]
    records += [codex_call("c", cmd="make")["payload"], codex_output("c", output)["payload"]]
    [items] = read(save(tmp_path / "r.jsonl", records))
    assert [(item.kind, item.text, item.outcome) for item in items] == [
        ("tool_call", "", ""),
        ("tool_result", "no rule", "error"),
    ]


def thread(own, parent, second, **fields):
    spawn = {"parent_thread_id": parent, "agent_nickname": own.title()}
    return codex("session_meta", second, id=own, source={"subagent": {"thread_spawn": spawn}}, **fields)


def test_children_nest_and_a_fork_does_not_repeat_its_parents_calls(tmp_path):
    spawn = [codex_call("s", "spawn_agent", 1), codex_output("s", '{"agent_id":"kid"}', 3)]
    save(tmp_path / "05/a.jsonl", [*codex_session(), *spawn])
    fork = [thread("kid", "t1", 2, forked_from_id="t1"), *codex_session(), codex_call("own", second=4)]
    save(tmp_path / "05/b.jsonl", fork)
    copied, own = codex_call("own") | {"ordinal": 1}, codex_call("deep", second=6) | {"ordinal": 2}
    save(tmp_path / "06/c.jsonl", [thread("grandkid", "kid", 5, subagent_history_start_ordinal=2), copied, own])
    [items] = read(tmp_path)
    calls = [(call.agent, call.call_id) for call in entries(items, "tool_call")]
    assert calls == [("root", "c1"), ("root", "s"), ("kid", "own"), ("grandkid", "deep")]
    assert {Subagent("kid", "root", "s"), Subagent("grandkid", "kid", label="Grandkid")} <= set(subagents(items))


def test_a_newer_rollout_links_its_compressed_child_and_keeps_the_childs_brief(tmp_path):
    typed = {"type": "UserMessage", "content": [{"type": "text", "text": "Fix the build."}]}
    started = {"type": "SubAgentActivity", "id": "s", "kind": "started", "agent_thread_id": "kid"}
    parent = [
        *codex_session()[:3],
        codex("event_msg", type="item_completed", item=typed),
        codex_call("s", "spawn_agent", 1),
        codex("event_msg", 1, type="item_completed", item=started),
    ]
    child = [thread("kid", "t1", 2), codex("inter_agent_communication", 3, author="/root", content="Run the tests.")]
    save(tmp_path / "b.jsonl.zst", zstandard.compress(jsonl(child).encode()))
    [items] = read(save(tmp_path / "a.jsonl", parent))
    assert said(items)[1:] == [("user", "Fix the build."), ("system", "From agent /root:\nRun the tests.")]
    assert Subagent("kid", "root", "s") in subagents(items)
