import json
import os
import time
import uuid
from typing import Any

from django.db import models
from django.db.models.lookups import IContains

from runs.text import to_json


class ExactJSONField(models.Field):
    """JSON kept as text. PostgreSQL's jsonb refuses NUL and lone surrogates, and reorders keys."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str:
        return to_json(value)

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)


@ExactJSONField.register_lookup
class JSONTextContains(IContains):
    """Finds text as JSON spells it."""

    def get_prep_lookup(self) -> str:
        return to_json(self.rhs)[1:-1]


def ordered_uuid() -> uuid.UUID:
    """Unguessable, and ordered by time so that new rows land on one end of an index."""
    return uuid.UUID(bytes=(time.time_ns() // 1_000_000).to_bytes(6) + os.urandom(10))
