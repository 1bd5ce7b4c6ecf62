import pytest

from tests.support.scripted import ScriptedModel, verdict


@pytest.fixture
def model():
    with ScriptedModel(lambda request: verdict(10)) as model:
        yield model
