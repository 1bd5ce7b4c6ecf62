import socket

import pytest

from pausegate_client import Gate
from tests.client.desk import Desk
from tests.client.stub import serving
from tests.support.live import database_env
from tests.support.processes import Server


@pytest.fixture(scope="package")
def module_server(django_db_setup):
    """One server for this whole folder."""
    with Server(database_env()) as server:
        yield server


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test here may see or touch the real settings of a coding agent, or a real server."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("PAUSEGATE_URL", "PAUSEGATE_KEY", "PAUSEGATE_TIMEOUT", "LANGSMITH_TRACING"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def desk(server, key, reviewer, monkeypatch):
    monkeypatch.setenv("PAUSEGATE_URL", server.url)
    monkeypatch.setenv("PAUSEGATE_KEY", key.secret)
    return Desk(server.url, key.secret, reviewer)


@pytest.fixture
def run(desk):
    return Gate().run("task")


@pytest.fixture
def ran():
    """What the simulated tools were called with."""
    return []


@pytest.fixture
def stub():
    with serving() as stub:
        yield stub


@pytest.fixture
def closed_url():
    """A port that is held, so that nobody else can take it, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
