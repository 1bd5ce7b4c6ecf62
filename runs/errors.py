"""Errors whose message is written for the person or agent that caused them."""


class Problem(Exception):
    """Pages, commands and the API show the message as it is, with no traceback."""

    code = "problem"

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class Invalid(Problem):
    code = "invalid"


class OverLimit(Invalid):
    code = "over_limit"


class Conflict(Problem):
    """Somebody or something else got there first."""

    code = "conflict"


class Forbidden(Problem):
    code = "forbidden"


class NotFound(Problem):
    code = "not_found"
