"""Written by hand: Django cannot declare an index that one database has and the other lacks."""

import logging

from django.apps.registry import Apps
from django.db import DatabaseError, migrations, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# A short pending list keeps its flush, which some insert must pay for, to a few milliseconds.
CREATE = """
    CREATE INDEX IF NOT EXISTS action_summary_trigrams ON runs_action
    USING gin (upper(summary) gin_trgm_ops) WITH (gin_pending_list_limit = 256)
"""


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor != "postgresql":
        return
    try:
        with transaction.atomic(using=editor.connection.alias):
            editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            editor.execute(CREATE)
    except DatabaseError as error:
        logging.getLogger(__name__).warning("Text search will work without an index: see docs/auditors.md. %s", error)


def drop(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    editor.execute("DROP INDEX IF EXISTS action_summary_trigrams")


class Migration(migrations.Migration):
    dependencies = [("runs", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
