import pytest

from reviewer.accounts.presence import record_level


@pytest.fixture(autouse=True)
def quick_hashes(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture
def passkey_level(settings, database):
    settings.PRESENCE = "passkey"
    record_level()
