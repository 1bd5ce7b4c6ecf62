import pytest

from runs.formats import streams
from tests.formats.records import entries, read, said, save, subagents


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """A root agent hands off to a helper, which uses a third agent as a tool. Inspect itself writes both formats."""
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai.agent import as_tool, handoff, react
    from inspect_ai.dataset import Sample
    from inspect_ai.log import write_eval_log
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import model_graded_qa
    from inspect_ai.tool import ToolDef

    async def shell(command: str) -> str:
        return f"Output of {command}. " * 20

    def model(*turns):
        outputs = [ModelOutput.for_tool_call("mockllm", *turn) for turn in turns]
        outputs.append(ModelOutput.from_content("mockllm", "GRADE: C"))
        for output in outputs:
            # With no usage, the mock model downloads a tokenizer.
            output.usage = ModelUsage()
        return get_model("mockllm/model", custom_outputs=outputs, memoize=False)

    def agent(name, tools, *turns):
        tools = [ToolDef(shell, "shell", "Runs.", {"command": "What to run."}).as_tool(), *tools]
        return react(name=name, description=name, tools=tools, model=model(*turns, ("submit", {"answer": "done"})))

    leaf = agent("leaf", [], ("shell", {"command": "deep " * 40}))
    helper = agent("helper", [as_tool(leaf)], ("shell", {"command": "ls"}), ("leaf", {"input": "Go deeper."}))
    root = agent("main", [handoff(helper)], ("shell", {"wrong": 1}), ("transfer_to_helper", {}))
    folder = tmp_path_factory.mktemp("inspect")
    task = inspect_ai.Task(
        [Sample("Fix the build.", target="done")], solver=root, scorer=model_graded_qa(model=model())
    )
    [log] = inspect_ai.eval(task, model="mockllm/model", log_dir=str(folder), display="none")
    assert log.status == "success", log.error
    write_eval_log(log, folder / "log.json")
    return {"eval": next(folder.glob("*.eval")), "json": folder / "log.json"}


@pytest.mark.parametrize("container", ["eval", "json"])
@pytest.mark.parametrize("window", [streams.WINDOW_CHARS, 64])
def test_subagents_are_read_from_events_under_the_calls_that_started_them(logs, container, window, monkeypatch):
    monkeypatch.setattr(streams, "WINDOW_CHARS", window)
    [items] = read(logs[container])
    helper, leaf = subagents(items)
    calls = {call.call_id: call for call in entries(items, "tool_call")}
    assert (helper.label, helper.parent, calls[helper.spawned_by].tool) == ("helper", "root", "transfer_to_helper")
    assert (leaf.label, leaf.parent, calls[leaf.spawned_by].tool) == ("leaf", helper.id, "leaf")
    assert [call.tool for call in entries(items, "tool_call")] == [
        *("shell", "transfer_to_helper", "shell", "leaf", "shell", "submit", "submit", "submit")
    ]
    assert next(call.arguments for call in calls.values() if call.agent == leaf.id) == {"command": "deep " * 40}
    results = entries(items, "tool_result")
    assert [calls[one.call_id].tool for one in results][-4:] == ["leaf", "submit", "transfer_to_helper", "submit"]
    assert results[0].outcome == "not_run"
    assert [text for role, text in said(items) if role == "user"] == ["Fix the build.", "Go deeper."]
    assert not any("GRADE" in entry.text or "attachment://" in entry.text for entry in entries(items))


ASK = {"role": "user", "content": "Build."}
CALL = {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": "bash", "arguments": {"cmd": "ls"}}]}
ANSWER = {"role": "tool", "tool_call_id": "c", "content": "src"}
DONE = {"role": "assistant", "content": "Done."}


def generation(given, output):
    return {"event": "model", "input": given, "output": {"choices": [{"message": output}]}}


@pytest.mark.parametrize(
    "events",
    [[], [generation([ASK], CALL), generation([ASK, CALL, ANSWER, ASK], DONE)]],
    ids=["an old log with no events", "a bridged agent with no tool events"],
)
def test_calls_with_no_tool_event_are_read_from_messages(tmp_path, events):
    sample = {"id": 1, "epoch": 1, "messages": [ASK, CALL, ANSWER, ASK, DONE], "events": events}
    [items] = read(save(tmp_path / "log.json", {"eval": {"task": "t"}, "samples": [sample]}))
    assert [entry.text or entry.tool for entry in items] == ["Build.", "bash", "src", "Build.", "Done."]


def test_a_call_that_the_provider_ran_is_a_call(tmp_path):
    search = {"type": "tool_use", "id": "s", "name": "web_search", "arguments": '{"query": "tls"}', "result": "None."}
    sample = {"id": 1, "events": [generation([ASK], {"role": "assistant", "content": [search]})]}
    [[_, call, found]] = read(save(tmp_path / "log.json", {"eval": {"task": "t"}, "samples": [sample]}))
    assert (call.tool, call.arguments, found.call_id, found.text) == ("web_search", {"query": "tls"}, "s", "None.")
