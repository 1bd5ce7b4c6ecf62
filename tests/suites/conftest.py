import pytest

from tests.support.scripted import ScriptedModel
from tests.support.suite_world import World


@pytest.fixture(autouse=True)
def no_default_model(monkeypatch):
    for name in ("PAUSEGATE_SUITE_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def world():
    return World()


@pytest.fixture
def provider(world):
    with ScriptedModel(world) as scripted:
        yield scripted
