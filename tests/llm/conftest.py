from tests.judging.conftest import model  # noqa: F401
