"""OpenAI chat and Anthropic messages.

One reader takes both. Their fields do not clash, a plain conversation is valid in either, and proxies mix them.
"""

from collections.abc import Callable, Iterator
from itertools import chain, groupby
from typing import Any

from runs.formats import responses
from runs.formats.content import parts_of, plain_text
from runs.formats.items import Item, Place, Unknown
from runs.formats.spool import Spool, sequence_of
from runs.formats.values import Record, arguments_of, list_of, name_of, record_of, records_of, text_of, time_of
from runs.transcript import ROOT, Entry, Outcome

ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant"}


class MessageLines:
    """A message on each line."""

    def __init__(self, agent: str = ROOT) -> None:
        self.agent = agent

    def read(self, record: Record, position: str) -> Iterator[Item]:
        return read_message(record, Place(position, self.agent, time_of(record.get("timestamp"))))


def messages_of(document: Any) -> list[Any] | Spool[Any]:
    """The messages of a bare list, a request body, or a logged request with its response."""
    request = _request_of(document)
    messages = sequence_of(request.get("messages") or request.get("input") or request.get("history") or document)
    first = record_of(messages[0]) if len(messages) else {}
    return messages if "role" in first or first.get("type") in ("function_call", "reasoning") else []


def _request_of(document: Any) -> Record:
    request = record_of(record_of(document).get("request") or document)
    return record_of(request.get("body")) or request


def read_conversation(document: Any) -> Iterator[Item]:
    request = _request_of(document)
    yield from Place("system").message("system", parts_of(request.get("system") or request.get("instructions")))
    response = record_of(record_of(document).get("response"))
    response = record_of(response.get("body")) or response
    reply = [response] if "choices" in response or "role" in response else records_of(response.get("output"))
    reader = MessageLines()
    for number, message in enumerate(chain(messages_of(document), reply), 1):
        yield from reader.read(record_of(message), str(number))


def read_message(message: Record, place: Place) -> Iterator[Item]:
    role = name_of(message.get("role")).lower()
    if choices := records_of(message.get("choices")):
        yield from read_message(record_of(choices[0].get("message")), place)
    elif not role:
        yield from responses.read_item(message, place) if "type" in message else [Unknown("message with no role")]
    elif role in ("tool", "function"):
        call_id = message.get("tool_call_id") or next(iter(list_of(message.get("tool_call_ids"))), "")
        yield place.result(call_id, parts_of(message.get("content")))
    else:
        yield from place.reasoning(text_of(message.get("reasoning_content") or message.get("reasoning")))
        yield from read_blocks(ROLES.get(role, role), message.get("content") or message.get("refusal"), place)
        for call in records_of([*list_of(message.get("tool_calls")), message.get("function_call")]):
            yield _call(call, place)


def _call(call: Record, place: Place) -> Entry:
    if custom := record_of(call.get("custom")):
        return place.call(call.get("id"), custom.get("name"), {"input": custom.get("input")})
    function = record_of(call.get("function")) or call
    arguments = arguments_of(function.get("arguments", function.get("args")))
    return place.call(call.get("id"), function.get("name") or call.get("function"), arguments)


def block_outcome(block: Record) -> Outcome:
    failed = block.get("is_error") or text_of(record_of(block.get("content")).get("type")).endswith("_error")
    return "error" if failed else ""


def read_blocks(
    role: str, content: Any, place: Place, outcome: Callable[[Record], Outcome] = block_outcome
) -> Iterator[Entry]:
    """Results sit in the user's turn and are not the user's words, so each becomes an entry of its own."""
    for kind, blocks in groupby(content if isinstance(content, list) else [content], _kind):
        if kind == "message":
            yield from place.message(role, parts_of(list(blocks)))
            continue
        for block in blocks:
            if kind == "tool_call":
                yield place.call(block.get("id"), _tool_name(block), arguments_of(block.get("input")))
            elif kind == "tool_result":
                yield place.result(block.get("tool_use_id"), parts_of(block.get("content")), outcome(block))
            elif kind == "reasoning":
                yield from place.reasoning(plain_text(block.get("thinking") or block.get("text")))


def _kind(block: Any) -> str:
    kind = text_of(record_of(block).get("type"))
    if kind.endswith("tool_use"):
        return "tool_call"
    if kind.endswith("tool_result"):
        return "tool_result"
    if kind in ("thinking", "redacted_thinking", "reasoning"):
        return "reasoning"
    return "model_change" if kind == "fallback" else "message"


def _tool_name(block: Record) -> str:
    name, server = name_of(block.get("name")), name_of(block.get("server_name"))
    return f"mcp__{server}__{name}" if server else name
