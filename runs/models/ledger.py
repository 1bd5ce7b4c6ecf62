import json
from functools import cached_property
from typing import Any

from django.db import models


class LedgerEntry(models.Model):
    """`hash` is the SHA-256 of `body`, which is canonical JSON and names the hash before it."""

    seq = models.PositiveBigIntegerField(primary_key=True)
    body = models.TextField()
    hash = models.CharField(max_length=64)
    # Copies from the body, for listing.
    kind = models.CharField(max_length=40, db_index=True)
    at = models.DateTimeField()

    @cached_property
    def content(self) -> dict[str, Any]:
        return json.loads(self.body)
