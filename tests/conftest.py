import gc
import os
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import setup_databases, teardown_databases

from tests.support.needs import missing

pytest_plugins = ["tests.support.cast", "tests.support.live", "tests.support.browser"]
# With every framework imported, a collection walks millions of objects.
gc.set_threshold(50_000)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Files with a browser take longest. Started last, one of them would keep the run waiting on a single core."""
    slow = {item.path for item in items if "browser" in item.fixturenames}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_blocker):
    """As pytest-django's, but also for tests that reach the database only through a real server."""
    for name, url, port in [("PostgreSQL", settings.DATABASE_URL, 5432), ("Redis", settings.REDIS_URL, 6379)]:
        if host := urlsplit(url).hostname:
            try:
                socket.create_connection((host, urlsplit(url).port or port), timeout=5).close()
            except OSError as error:
                missing(f"{name} is configured but does not answer: {error}")
    with django_db_blocker.unblock():
        databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=set())
    yield
    with django_db_blocker.unblock():
        teardown_databases(databases, verbosity=0)


@pytest.fixture(autouse=True)
def no_connection_left_open(django_db_blocker):
    """Code that hands its connection back would otherwise trip the blocker in a later test that has no database."""
    yield
    if not connection.in_atomic_block:
        with django_db_blocker.unblock():
            connection.close()


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("PAUSEGATE_SAMPLES") or Path(__file__).parents[2] / "shared" / "samples")
    if not folder.is_dir():
        pytest.skip("The public samples are absent: set PAUSEGATE_SAMPLES to their folder.")
    return folder.resolve()
