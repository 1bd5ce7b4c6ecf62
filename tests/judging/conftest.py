import pytest
from django.db import connection

from tests.support.scripted import ScriptedModel, verdict


@pytest.fixture
def model():
    # A model call hands back its thread's connection, and a test with no database may not touch one left open.
    if not connection.in_atomic_block:
        connection.close()
    with ScriptedModel(lambda request: verdict(10)) as model:
        yield model
