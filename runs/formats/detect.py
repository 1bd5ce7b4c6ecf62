"""Tells a file's format from its content."""

import re
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import Any

from runs.formats import atif, codex, export, inspect_logs
from runs.formats.files import Broken, File
from runs.formats.messages import messages_of
from runs.formats.spool import sequence_of
from runs.formats.streams import documents, records
from runs.formats.values import Record, name_of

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
    EXPORT = "Pausegate export"
    ZIP = "zip"


@dataclass(frozen=True, slots=True)
class Head:
    """What a first look at a file shows: enough to tell which files make one run."""

    format: Format
    by_line: bool = False
    session: str = ""
    # For a subagent's own file: its id, and the session or thread that it belongs to.
    agent: str = ""
    parent: str = ""
    started: str = ""
    links: tuple[File, ...] = ()


def head_of(file: File) -> Head | None:
    """None for a file that is no transcript. Raises for one that is meant as JSON or as a zip and is broken."""
    with file.open() as stream:
        start = stream.read(4096)
    suffix = file.path.suffix.lower()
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
        if file.path.suffix.lower() in JSON_SUFFIXES[1:]:
            return _head_of_lines(file)
        raise
    if head := _head_of_document(first, file):
        return head
    try:
        return _head_of_lines(file)
    except Broken as broken:
        # Some other program's JSON, spread over several lines.
        if broken.line == 1 or file.path.suffix.lower() == ".json":
            return None
        raise


def _head_of_document(document: Any, file: File) -> Head | None:
    if atif.is_trajectory(document):
        return Head(Format.ATIF, links=tuple(atif.linked_files(document, file)))
    if inspect_logs.is_log(document):
        return Head(Format.INSPECT_JSON)
    return Head(Format.CHAT) if len(messages_of(document)) else None


def each_document(file: File) -> Generator[Any, None, None]:
    """A file may hold one conversation, one on each line, or a list of them."""
    for document in documents(file.open(), str(file)):
        yield from document if sequence_of(document) and not len(messages_of(document)) else [document]


def _head_of_lines(file: File) -> Head | None:
    for _, record in islice(records(file.open(), str(file)), RECORDS_LOOKED_AT):
        if head := _head_of_record(record, file):
            return head
    return None


def _head_of_record(record: Record, file: File) -> Head | None:
    kind = record.get("type")
    if kind == export.HEADER:
        return Head(Format.EXPORT, by_line=True)
    if (header := codex.header_of(record)) or (kind in ("response_item", "event_msg") and "payload" in record):
        thread, started = name_of(header.get("id")), name_of(record.get("timestamp"))
        return Head(Format.CODEX, True, thread, thread, codex.parent_of(header), started)
    if kind in ("user", "assistant") and "message" in record:
        session = name_of(record.get("sessionId") or record.get("session_id"))
        named = file.path.stem.removeprefix("agent-") if file.path.name.startswith("agent-") else ""
        agent = name_of(record.get("agentId") or named) if record.get("isSidechain") else ""
        return Head(Format.CLAUDE_CODE, True, session, agent, agent and session, name_of(record.get("timestamp")))
    return Head(Format.CHAT, by_line=True) if "role" in record else None
