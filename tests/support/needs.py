import os
import shutil

import pytest


def missing(reason):
    """Skips, except where every service is promised to be there."""
    if os.environ.get("PAUSEGATE_REQUIRE_SERVICES"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(f"{names[0]} is not installed.")
