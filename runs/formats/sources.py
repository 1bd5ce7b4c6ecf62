"""From the paths that somebody gave to the transcripts in them."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from runs.formats import archives, atif, export, inspect_logs, sessions
from runs.formats.detect import Format, Head, each_document, head_of
from runs.formats.files import Broken, File
from runs.formats.items import Transcript
from runs.formats.messages import MessageLines, is_conversation, read_conversation

KNOWN = "Inspect, Claude Code, Codex, Harbor ATIF, OpenAI chat, Anthropic messages or a Pausegate export"


@dataclass(frozen=True, slots=True)
class Source:
    """A file at the top of a run, or of several. `named` means that it was asked for, not found in a folder."""

    file: File
    head: Head
    children: list[File]
    named: bool

    @property
    def size(self) -> int:
        return sum(file.path.stat().st_size for file in (self.file, *self.children) if file.readable)

    def transcripts(self) -> Iterator[Transcript]:
        """Each must be read to its end before the next is asked for."""
        file, kind = self.file, self.head.format
        if kind in (Format.CLAUDE_CODE, Format.CODEX):
            yield sessions.read_session(file, self.head, self.children)
        elif kind == Format.EXPORT:
            yield from export.read_export(file)
        elif kind == Format.INSPECT_EVAL:
            yield from inspect_logs.read_eval(file)
        elif kind == Format.MESSAGES:
            yield Transcript(
                file.name.stem, "", sessions.in_order(sessions.read_lines(file, self.head, MessageLines()))
            )
        else:
            yield from self._documents()

    def _documents(self) -> Iterator[Transcript]:
        for number, document in enumerate(each_document(self.file), 1):
            if atif.is_trajectory(document):
                yield atif.read_trajectory(document, self.file)
            elif inspect_logs.is_log(document):
                yield from inspect_logs.read_log(document)
            elif is_conversation(document):
                name = self.file.name.stem + (f", conversation {number}" if number > 1 else "")
                yield Transcript(name, "", read_conversation(document))
            else:
                raise Broken(str(self.file), f"its record number {number} is not a conversation")


@dataclass
class Survey:
    """Sorts files into sources, failures and the rest. Zips stay unpacked until `stack` closes."""

    stack: ExitStack
    sources: list[Source] = field(default_factory=list)
    failures: list[Broken] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def add_paths(self, paths: Sequence[Path]) -> None:
        """A file is fenced by its folder, where its subagents' files are looked for."""
        by_folder: dict[Path, list[File]] = {}
        for path in dict.fromkeys(paths):
            try:
                real = path.resolve(strict=True)
            except (OSError, RuntimeError) as error:
                self.failures.append(Broken(str(path), getattr(error, "strerror", "a loop of links").lower()))
                continue
            if real.is_dir():
                self.add_folder(File(real, real, str(path)))
            else:
                files = by_folder.setdefault(real.parent, [])
                files.append(File(real.parent, real, files[0].prefix if files else str(path.parent)))
        for files in by_folder.values():
            self._add(files, named=True)

    def add_upload(self, folder: File) -> None:
        self._add(list(folder.walk()), named=True)

    def add_folder(self, folder: File, *, zipped: bool = False) -> None:
        before = len(self.sources) + len(self.failures)
        try:
            self._add(list(folder.walk()), zipped=zipped)
        except Broken as broken:
            self.failures.append(broken)
        if len(self.sources) + len(self.failures) == before:
            self.failures.append(Broken(folder.prefix, f"it holds no transcript in a known format ({KNOWN})"))

    def _add(self, files: list[File], *, named: bool = False, zipped: bool = False) -> None:
        heads, faults, others = self._look(files)
        known = _neighbours(heads) | heads if named else heads
        families = sessions.Families(known)
        children = {file: families.children(file) or list(head.links) for file, head in heads.items()}
        parts = _parts(children)
        # A broken child is reported with the run that it breaks.
        self.failures += [fault for file, fault in faults.items() if file not in parts]
        for file in others:
            if file in parts or file.path.match("agent-*.meta.json"):
                continue
            # A picture may be one that a trajectory refers to.
            if named and not (heads and file.path.suffix.lower() in atif.IMAGE_SUFFIXES):
                self.failures.append(Broken(str(file), _why_not(file)))
            else:
                self.skipped.append(str(file))
        for file, head in heads.items():
            if head.format == Format.ZIP:
                self._add_zip(file, named=named, zipped=zipped)
            elif file not in parts:
                self.sources.append(Source(file, head, children[file], named))

    def _look(self, files: Iterable[File]) -> tuple[dict[File, Head], dict[File, Broken], list[File]]:
        heads, faults, others = {}, {}, []
        for file in files:
            try:
                if file.readable and (head := head_of(file)):
                    heads[file] = head
                else:
                    others.append(file)
            except Broken as broken:
                faults[file] = broken
        return heads, faults, others

    def _add_zip(self, file: File, *, named: bool, zipped: bool) -> None:
        try:
            # Office documents and wheels are zips too.
            if not named and file.path.suffix.lower() not in (".zip", ".eval", ""):
                self.skipped.append(str(file))
            elif zipped:
                raise Broken(str(file), "a zip inside a zip is not opened; import it by itself")
            else:
                folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory())).resolve()
                self.failures += archives.unpack(file, folder)
                self.add_folder(File(folder, folder, str(file)), zipped=True)
        except Broken as broken:
            self.failures.append(broken)


def _why_not(file: File) -> str:
    if not file.readable:
        return "not a regular file"
    return f"not a transcript in a known format ({KNOWN})" if file.path.stat().st_size else "the file is empty"


def _neighbours(heads: dict[File, Head]) -> dict[File, Head]:
    """The files beside these that could be their subagents."""
    formats = {head.format for head in heads.values()}
    if not formats & {Format.CODEX, Format.CLAUDE_CODE}:
        return {}
    first, found = next(iter(heads)), {}
    for file in File(first.root, first.root, first.prefix).walk(deep=False):
        if file.name.match("*.jsonl" if Format.CODEX in formats else "agent-*.jsonl") and file not in heads:
            with suppress(Broken):
                if file.readable and (head := head_of(file)):
                    found[file] = head
    return found


def _parts(children: dict[File, list[File]]) -> set[File]:
    """The files that belong to another file's run. Where references form a ring, its first file is the run."""
    referred = {child for linked in children.values() for child in linked}
    parts: set[File] = set()
    for top in sorted(children, key=lambda file: file in referred):
        queue = [] if top in parts else [top]
        for file in queue:
            fresh = [child for child in children.get(file, []) if child != top and child not in parts]
            parts.update(fresh)
            queue += fresh
    return parts
