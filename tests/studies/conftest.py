import pytest

from tests.studies.planted import Planted
from tests.suites.conftest import no_default_model, provider  # noqa: F401


@pytest.fixture
def world():
    return Planted()


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
