"""Care of connections outside Django's request cycle."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

MIGRATION_LOCK, LEDGER_LOCK, RUBRIC_LOCK = 0x70617501, 0x70617502, 0x70617503


def release_connection() -> None:
    """Hands this thread's connection back to the pool, before a long wait or after a piece of work."""
    if not connection.in_atomic_block:
        connection.close_if_unusable_or_obsolete()


def lock_until_commit(lock: int) -> None:
    """On SQLite a transaction is already the only writer."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])


@contextmanager
def sole_migrator() -> Iterator[None]:
    if connection.vendor != "postgresql":
        with FileLock(settings.DATA_DIR / "setup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])


def migrate() -> None:
    """Safe to call from many processes at once, and quick when there is nothing to do."""
    with sole_migrator():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
