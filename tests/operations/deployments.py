"""New, empty deployments, apart from the tests' own database."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
from django.conf import settings

from tests.support.processes import ROOT

POSTGRESQL = settings.DATABASE_URL.startswith("postgres")
# Starting Python and Django is most of what a command costs, so one process runs several.
RUNNER = """
import contextlib, io, json, sys
from reviewer.cli import main
outputs = []
for sys.argv[1:] in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main()
    outputs.append(output.getvalue())
print(json.dumps(outputs))
"""


def embedded(folder):
    return {"PAUSEGATE_DATA_DIR": str(folder), "DATABASE_URL": "", "REDIS_URL": ""}


@contextmanager
def like_ours(folder):
    """The environment of a new deployment, of the kind that the tests are running on."""
    if not POSTGRESQL:
        yield embedded(folder)
        return
    name = f"test_{uuid.uuid4().hex}"
    url = urlsplit(settings.DATABASE_URL)._replace(path=f"/{name}").geturl()
    with psycopg.connect(settings.DATABASE_URL, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield {"PAUSEGATE_DATA_DIR": str(folder), "DATABASE_URL": url}
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def python(env, *arguments):
    """What it printed. It must succeed."""
    env = {**os.environ, "DJANGO_SETTINGS_MODULE": "reviewer.settings", **env}
    done = subprocess.run([sys.executable, *arguments], env=env, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def manage(env, *commands):
    """What each command printed."""
    return json.loads(python(env, "-c", RUNNER, json.dumps([list(map(str, command)) for command in commands])))
