"""Makes this release's data folder, through the real code: `python -m tests.releases.make`.

Run it once for each release and commit the result, tests/releases/VERSION/. Never make an earlier one again.
"""

import os
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import django

HERE = Path(__file__).parent


def main():
    target = Path(sys.argv[1]).resolve() if sys.argv[1:] else HERE / version("pausegate")
    if target.exists():
        sys.exit(f"{target} exists. Remove it first, if its release is not out yet.")
    for name in [name for name in os.environ if name.startswith(("PAUSEGATE_", "DATABASE_URL", "REDIS_URL"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch) / "made"
        (made / "data").mkdir(parents=True)
        (made / "data" / "secret_key").write_text("not-a-secret-" * 5)
        os.environ.update(DJANGO_SETTINGS_MODULE="reviewer.settings", PAUSEGATE_DATA_DIR=str(made / "data"))
        os.chdir(scratch)
        django.setup()
        from tests.releases.history import live_through, store

        store(made, live_through())
        local = [os.fsencode(path) for path in (scratch, HERE.parents[1], sys.prefix)]
        database = (made / "data" / "pausegate.sqlite3").read_bytes()
        assert not any(path in database for path in local), "The database holds a local path."
        shutil.copytree(made, target, ignore=shutil.ignore_patterns("*.lock", "*-wal", "*-shm"))
    print(f"Made {target}.")


if __name__ == "__main__":
    main()
