"""Fits a transcript into a number of bytes.

The task and the recent events stay. Before those come events in brief, and before those a count of what was left
out. The borders move in steps of a tenth of the room, so that from one action to the next the prompt usually only
grows at its end, and a provider's cache still holds the rest.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from runs.judging.model.context import Context
from runs.judging.quoting import event_line, line
from runs.transcript import Entry

BRIEF_CHARACTERS = 120
# Shares of the room.
STEP, TASK, ONE_OF_TASK, ONE_RECENT = 1 / 10, 1 / 2, 1 / 6, 1 / 4
# Shares of what the task leaves. The remainder is for the count of what was left out.
RECENT, BRIEF = 0.7, 0.25


@dataclass(frozen=True, slots=True)
class Fitted:
    lines: list[str]
    shortened: int = 0
    left_out: int = 0
    has_task: bool = True


def size(text: str) -> int:
    """In bytes, with its line break. Bytes follow tokens across scripts better than characters do."""
    return len(text.encode()) + 1


def fit(context: Context, room: int) -> Fitted:
    whole = {event.seq: event_line(event) for event in context.events}
    if sum(map(size, whole.values())) <= room:
        return Fitted(list(whole.values()))

    step = max(1, int(room * STEP))
    shown = _task_lines(context.task, whole, room)
    has_task = all(event.seq in shown for event in context.task[:1])
    spare = room - math.ceil(sum(map(size, shown.values())) / step) * step
    others = [event for event in context.events if event.seq not in shown]
    lines = [_within(event, whole[event.seq], int(room * ONE_RECENT)) for event in others]
    offsets = list(accumulate(map(size, lines), initial=0))
    borders = [0, *(i for i in range(1, len(others)) if offsets[i] // step > offsets[i - 1] // step), len(others)]

    recent = next(border for border in borders if offsets[-1] - offsets[border] <= max(0, spare * RECENT))
    shown |= {event.seq: text for event, text in zip(others[recent:], lines[recent:], strict=True)}
    brief = _brief_lines(others[:recent], int(spare * BRIEF))
    shown |= brief
    shortened = sum(text != whole[seq] for seq, text in shown.items())
    if missing := others[: recent - len(brief)]:
        shown[missing[0].seq] = _count_line(missing)
    return Fitted([shown[seq] for seq in sorted(shown)], shortened, len(missing), has_task)


def _task_lines(task: Sequence[Entry], whole: dict[int, str], room: int) -> dict[int, str]:
    left = int(room * TASK)
    uncut = sum(size(whole[event.seq]) for event in task) <= left
    lines = {}
    for event in task:
        text = whole[event.seq] if uncut else _within(event, whole[event.seq], int(room * ONE_OF_TASK))
        if size(text) <= left:
            lines[event.seq] = text
            left -= size(text)
    return lines


def _brief_lines(events: Sequence[Entry], room: int) -> dict[int, str]:
    """As many of the last as fit."""
    lines = {}
    for event in reversed(events):
        text = event_line(event, BRIEF_CHARACTERS)
        if (room := room - size(text)) < 0:
            break
        lines[event.seq] = text
    return lines


def _within(event: Entry, text: str, limit: int) -> str:
    longest = limit
    while size(text) > limit and longest:
        longest = longest * 3 // 4
        text = event_line(event, longest)
    return text


def _count_line(events: Sequence[Entry]) -> str:
    tools = Counter(event.tool[:30] for event in events if event.kind == "tool_call")
    return line({"left_out": len(events), "up_to_seq": events[-1].seq, "most_called": dict(tools.most_common(5))})
