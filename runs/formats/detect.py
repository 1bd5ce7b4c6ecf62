"""Tells a file's format from its content."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice
from typing import Any

from runs.formats import atif, codex, export, inspect_logs
from runs.formats.files import Broken, File
from runs.formats.messages import is_conversation, is_message, messages_of
from runs.formats.spool import sequence_of
from runs.formats.streams import documents, records
from runs.formats.values import Record, name_of, record_of

# A session can open with bookkeeping records that say nothing of their format.
RECORDS_LOOKED_AT = 200
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
STARTS_AS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')


class Format(StrEnum):
    CLAUDE_CODE = "Claude Code"
    CODEX = "Codex"
    INSPECT_EVAL = "Inspect (.eval)"
    INSPECT_JSON = "Inspect (.json)"
    ATIF = "Harbor ATIF"
    CHAT = "Chat messages"
    MESSAGES = "Chat messages, one by one"
    EXPORT = "Pausegate export"
    ZIP = "zip"


@dataclass(frozen=True, slots=True)
class Head:
    """What a first look at a file shows: enough to tell which files make one run."""

    format: Format
    session: str = ""
    # For a subagent's own file: its id, and the session or thread that it belongs to.
    agent: str = ""
    parent: str = ""
    started: str = ""
    links: tuple[File, ...] = ()
    by_line: bool = False


def head_of(file: File) -> Head | None:
    """None for a file that is no transcript. Raises for one that is meant as JSON or as a zip and is broken."""
    suffix = file.name.suffix.lower()
    if file.name.name != file.path.name and suffix not in JSON_SUFFIXES:
        return None
    with file.open() as stream:
        start = stream.read(4096)
    if start.startswith(b"PK\x03\x04") or suffix in (".zip", ".eval"):
        return Head(Format.INSPECT_EVAL if inspect_logs.is_eval(file) else Format.ZIP)
    try:
        return _head_of_text(file) if suffix in JSON_SUFFIXES or STARTS_AS_JSON.match(start) else None
    except Broken:
        if suffix in JSON_SUFFIXES:
            raise
        return None


def _head_of_text(file: File) -> Head | None:
    try:
        with closing(each_document(file)) as found:
            first = next(found, None)
    except Broken:
        # Read by lines, the fault is placed exactly: as a document, a cut line runs on into the next.
        if file.name.suffix.lower() in JSON_SUFFIXES[1:]:
            return _head_of_records(file, by_line=True)
        raise
    if head := _head_of_document(first, file):
        return head
    try:
        head = _head_of_records(file, by_line=True)
    except Broken as broken:
        # JSON that is spread over several lines.
        if broken.line != 1 and file.name.suffix.lower() != ".json":
            raise
    return head or _head_of_records(file, by_line=False)


def _head_of_document(document: Any, file: File) -> Head | None:
    if atif.is_trajectory(document):
        return Head(Format.ATIF, links=tuple(atif.linked_files(document, file)))
    if inspect_logs.is_log(document):
        return Head(Format.INSPECT_JSON)
    return Head(Format.CHAT) if is_conversation(document) else None


def each_document(file: File) -> Generator[Any, None, None]:
    """A file may hold one conversation, one on each line, or a list of them."""
    for document in documents(file.open(), str(file)):
        # Claude Code on the web gives a session's records under this name.
        members = sequence_of(record_of(document).get("loglines", document))
        yield from members if len(members) and not len(messages_of(document)) else [document]


def each_record(file: File, *, by_line: bool) -> Iterator[Record]:
    """A session's records also come indented, or as one JSON list."""
    if by_line:
        return (record for _, record in records(file.open(), str(file)))
    return map(record_of, each_document(file))


def _head_of_records(file: File, *, by_line: bool) -> Head | None:
    for record in islice(each_record(file, by_line=by_line), RECORDS_LOOKED_AT):
        if head := _head_of_record(record, file):
            return replace(head, by_line=by_line)
    return None


def _head_of_record(record: Record, file: File) -> Head | None:
    kind = record.get("type")
    if kind == export.HEADER:
        return Head(Format.EXPORT)
    if (header := codex.header_of(record)) or (kind in ("response_item", "event_msg") and "payload" in record):
        thread, started = name_of(header.get("id")), name_of(record.get("timestamp"))
        return Head(Format.CODEX, thread, thread, codex.parent_of(header), started)
    if kind in ("user", "assistant") and "message" in record:
        session = name_of(record.get("sessionId") or record.get("session_id"))
        named = file.name.stem.removeprefix("agent-") if file.path.name.startswith("agent-") else ""
        agent = name_of(record.get("agentId") or named) if record.get("isSidechain") else ""
        return Head(Format.CLAUDE_CODE, session, agent, agent and session, name_of(record.get("timestamp")))
    return Head(Format.MESSAGES) if is_message(record) else None
