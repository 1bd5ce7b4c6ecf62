"""Takes typed values out of JSON that other programs wrote, where any field may be missing or of another type."""

import json
from datetime import UTC, datetime
from typing import Any

from runs.errors import Invalid, OverLimit
from runs.text import short

Record = dict[str, Any]

MAX_NESTING = 200
MAX_NAME = 200
CUT_SHORT = "not valid JSON (it is cut short)"
LONG_NUMBER = "not valid JSON (a number is too long)"
TOO_DEEP = f"the JSON nests more than {MAX_NESTING} levels deep"


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def record_of(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def records_of(value: Any) -> list[Record]:
    return [inner for inner in list_of(value) if isinstance(inner, dict)]


def name_of(value: Any) -> str:
    """An id or a name that fits its column. Two long ones stay different."""
    return short(str(value), MAX_NAME) if isinstance(value, str | int) else ""


def time_of(value: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text_of(value))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def pretty(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        holders = [inner for inner in level if isinstance(inner, dict | list)]
        if not holders:
            return
        level = [inner for holder in holders for inner in (holder.values() if isinstance(holder, dict) else holder)]
    raise OverLimit(TOO_DEEP)


def cause_of(error: json.JSONDecodeError) -> str:
    if error.pos == len(error.doc) or error.msg.startswith("Unterminated"):
        return CUT_SHORT
    return f"not valid JSON ({error.msg.removesuffix(' at')})"


def parse(text: str) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise OverLimit(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise Invalid(cause_of(error)) from None
    except ValueError:
        raise Invalid(LONG_NUMBER) from None
    if text.count("[") + text.count("{") > MAX_NESTING:
        check_nesting(value)
    return value


def arguments_of(value: Any) -> Any:
    """Models write arguments as a JSON string, and not always a valid one. That is kept as it was written."""
    if not isinstance(value, str):
        return value
    try:
        parsed = parse(value.strip() or "{}")
    except Invalid:
        return value
    return parsed if isinstance(parsed, dict) else value
