"""A backup is a zip: a manifest, a file of JSON lines for each table, and the secret key. Either database takes it."""

import io
import json
import os
import tempfile
import zipfile
import zlib
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from django.conf import settings
from django.core.exceptions import ValidationError as FieldValueError
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from pydantic import BaseModel, ValidationError

from reviewer.operations import tables
from reviewer.operations.tables import Migration, Table
from runs.database import migrate, sole_migrator
from runs.errors import Conflict, Invalid, Problem

MANIFEST = "manifest.json"
# Its name in the data folder and in the zip. The key that signs checkpoints is derived from it.
SECRET_KEY = "secret_key"


class Contents(BaseModel):
    columns: list[str]
    rows: int
    last_id: int | None


class Manifest(BaseModel):
    format: Literal[1] = 1
    release: str
    made_at: datetime
    migrations: list[Migration]
    tables: dict[str, Contents]
    has_secret_key: bool

    def summary(self) -> dict[str, Any]:
        return {
            "made_at": self.made_at,
            "runs": self.tables["runs_run"].rows,
            "ledger_entries": self.tables["runs_ledgerentry"].rows,
            "rows": sum(table.rows for table in self.tables.values()),
            "has_secret_key": self.has_secret_key,
        }

    def __str__(self) -> str:
        counts = "Runs: {runs:,}. Ledger entries: {ledger_entries:,}. Rows in all: {rows:,}.".format_map(self.summary())
        if self.has_secret_key:
            return counts
        return f"{counts}\nPAUSEGATE_SECRET_KEY is not in the backup. A restored server needs the same value."


def back_up(path: Path) -> Manifest:
    """Leaves an older database unmigrated, so that it can be backed up before an upgrade."""
    if path.exists():
        raise Conflict(f"{path} already exists. Name a new file.")
    with sole_migrator():
        new = not _applied()
    if new:
        migrate()
    try:
        # Private to its owner, and under its real name only once it is whole.
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pausegate-backup-") as folder:
            partial = Path(folder) / "partial"
            partial.touch(mode=0o600)
            with partial.open("wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    manifest = _write(archive)
                file.flush()
                os.fsync(file.fileno())
            partial.rename(path)
    except OSError as error:
        raise Problem(f"Cannot write {path}: {error.strerror}.") from error
    return manifest


def _write(archive: zipfile.ZipFile) -> Manifest:
    with tables.snapshot():
        made_at, applied = timezone.now(), _applied()
        contents = {table._meta.db_table: _write_table(archive, table) for table in tables.tables_after(applied)}
    # Whoever keeps the key in a secret store does not want it copied out.
    stored = not os.environ.get("PAUSEGATE_SECRET_KEY")
    if stored:
        archive.write(settings.DATA_DIR / SECRET_KEY, SECRET_KEY)
    manifest = Manifest(
        release=version("pausegate"),
        made_at=made_at,
        migrations=sorted(applied),
        tables=contents,
        has_secret_key=stored,
    )
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _write_table(archive: zipfile.ZipFile, table: Table) -> Contents:
    count, encode = 0, json.JSONEncoder(default=tables.as_json, separators=(",", ":")).encode
    with io.TextIOWrapper(archive.open(_member(table), "w", force_zip64=True), "ascii") as lines:
        for row in tables.read(table):
            lines.write(encode(row) + "\n")
            count += 1
    return Contents(columns=tables.columns(table), rows=count, last_id=tables.last_id(table))


def restore(path: Path) -> Manifest:
    """Into an empty database, all or nothing. A backup of an earlier release is loaded as it was, then migrated."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path)
            with sole_migrator():
                _load(archive, manifest)
    except OSError as error:
        raise Problem(f"Cannot restore {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, FieldValueError) as error:
        raise Invalid(f"{path} is damaged, or is not a backup of Pausegate. Nothing was restored.") from error
    except (DataError, IntegrityError) as error:
        reason = str(error).splitlines()[0]
        raise Invalid(f"This database refuses a row of {path}: {reason}. Nothing was restored.") from error
    migrate()
    return manifest


def _manifest(archive: zipfile.ZipFile, path: Path) -> Manifest:
    try:
        return Manifest.model_validate_json(archive.read(MANIFEST))
    except ValidationError as error:
        raise Invalid(f"{path} is not a backup in a format that this release of Pausegate reads.") from error


def _load(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    stored, applied = tables.tables_after(manifest.migrations), _applied()
    if applied - set(manifest.migrations) or any(t._base_manager.exists() for t in tables.tables_after(applied)):
        raise Conflict(
            "This database is already in use, and restore never overwrites. "
            "Point PAUSEGATE_DATA_DIR at a new folder, or DATABASE_URL at a new database."
        )
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate([], [step for step in plan if (step[0].app_label, step[0].name) in manifest.migrations])
    with transaction.atomic():
        for table in stored:
            contents = manifest.tables[table._meta.db_table]
            with io.TextIOWrapper(archive.open(_member(table)), "ascii") as lines:
                tables.write(table, contents.columns, map(json.loads, lines))
            if table._base_manager.count() != contents.rows:
                raise ValueError("Rows are missing.")
            if contents.last_id:
                tables.set_last_id(table, contents.last_id)
        connection.check_constraints()
        if manifest.has_secret_key:
            key, file = archive.read(SECRET_KEY), settings.DATA_DIR / SECRET_KEY
            file.touch(mode=0o600)
            file.write_bytes(key)
    if connection.vendor == "postgresql":
        # Without statistics, the first queries would plan for empty tables.
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def _applied() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def _member(table: Table) -> str:
    return f"tables/{table._meta.db_table}.jsonl"
