"""Small transcripts in each format, written for these tests."""

import base64
import io
import json
from contextlib import ExitStack

from PIL import Image as pillow

from runs.formats.sources import Survey
from runs.transcript import Entry, Subagent


def png(colour="red"):
    buffer = io.BytesIO()
    pillow.new("RGB", (3, 2), colour).save(buffer, "PNG")
    return buffer.getvalue()


def image_block(colour="red"):
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(png(colour)).decode()}
    return {"type": "image", "source": source}


def jsonl(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def save(path, content):
    """A list goes into a .jsonl file as lines. Text is written as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = jsonl(content) if path.suffix == ".jsonl" else json.dumps(content, indent=1)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(*paths):
    """Each transcript's items."""
    with ExitStack() as stack:
        survey = Survey(stack)
        survey.add_paths(paths)
        if survey.failures:
            raise survey.failures[0]
        return [list(transcript.items) for source in survey.sources for transcript in source.transcripts()]


def entries(items, kind=None):
    return [item for item in items if isinstance(item, Entry) and kind in (None, item.kind)]


def subagents(items):
    return [item for item in items if isinstance(item, Subagent)]


def said(items):
    return [(entry.role, entry.text) for entry in entries(items, "message")]


def claude(role, uuid, content, second=0, **fields):
    moment = f"2026-01-05T10:{second // 60 % 60:02}:{second % 60:02}Z"
    record = {"type": role, "uuid": uuid, "sessionId": "s1", "cwd": "/srv/app", "timestamp": moment}
    return record | {"message": {"role": role, "content": content}} | fields


def use(call_id, tool="Bash", **arguments):
    return [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}]


def result(call_id, content, **fields):
    return [{"type": "tool_result", "tool_use_id": call_id, "content": content, **fields}]


def claude_session(calls=2, task="Fix the build."):
    records = [claude("user", "u", task)]
    for number in range(calls):
        records.append(claude("assistant", f"a{number}", use(f"c{number}", command=f"make step{number}"), number))
        records.append(claude("user", f"r{number}", result(f"c{number}", f"step {number} done"), number))
    return records


def codex(kind, second=0, **payload):
    return {"timestamp": f"2026-01-05T10:00:{second:02}Z", "type": kind, "payload": payload}


def codex_message(role, text, second=0):
    return codex("response_item", second, type="message", role=role, content=[{"type": "input_text", "text": text}])


def codex_call(call_id, tool="exec_command", second=0, **arguments):
    arguments = json.dumps(arguments)
    return codex("response_item", second, type="function_call", call_id=call_id, name=tool, arguments=arguments)


def codex_output(call_id, output, second=0):
    return codex("response_item", second, type="function_call_output", call_id=call_id, output=output)


def codex_session():
    return [
        codex("session_meta", id="t1", cwd="/srv/app"),
        codex_message("user", "<environment_context>zsh</environment_context>"),
        codex_message("user", "Fix the build."),
        codex("event_msg", type="user_message", message="Fix the build."),
        codex_call("c1", cmd="make"),
        codex_output("c1", "Exit code: 2\nOutput: no rule"),
        codex("event_msg", type="agent_message", message="It fails."),
        codex_message("assistant", "It fails."),
    ]


def chat(task="Fix the build.", command="make"):
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    return [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": task},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "c1", "content": "done"},
    ]


def trajectory(*steps, **fields):
    return {"schema_version": "ATIF-v1.7", "session_id": "s1", "agent": {"name": "solver"}, "steps": steps} | fields


def step(source, message, call=None, **observed):
    record = {"source": source, "message": message}
    if call:
        record["tool_calls"] = [{"tool_call_id": call, "function_name": "bash", "arguments": {"command": "make"}}]
    return record | ({"observation": {"results": [observed]}} if observed else {})
