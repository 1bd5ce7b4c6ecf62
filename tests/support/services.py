"""Throwaway PostgreSQL and Redis servers on loopback.

`python -m tests.support.services COMMAND...` runs a command with DATABASE_URL and REDIS_URL pointing at a new pair.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.support.processes import eventually, free_port


class Service:
    """A context manager. After `stop`, `start` brings it back on the same port and folder."""

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="pausegate-service-"))
        self.popen = None

    def start(self):
        self.popen = self._spawn()
        eventually(lambda: self.popen.poll() is not None or self._answers(), seconds=60)
        assert self.popen.poll() is None, f"{self.popen.args[0]} did not start."

    def stop(self):
        """Abruptly, as a crash would."""
        self.popen.send_signal(self.crash)
        self.popen.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Service):
    # Unlike SIGKILL, this also ends its child processes.
    crash = signal.SIGQUIT

    def __init__(self, *settings):
        super().__init__()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=200", *settings]
        # PostgreSQL refuses to run as root.
        self.options = {"user": "postgres" if os.geteuid() == 0 else None, "cwd": self.folder}
        if self.options["user"]:
            shutil.chown(self.folder, "postgres")
        initdb = [postgres_program("initdb"), "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync", "-D", "."]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self.options)

    def _spawn(self):
        flags = [f"--{setting}" for setting in self.settings]
        command = [postgres_program("postgres"), "-D", ".", "-p", str(self.port), *flags]
        return subprocess.Popen(command, stderr=subprocess.DEVNULL, **self.options)

    def _answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Service):
    crash = signal.SIGKILL

    def __init__(self):
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def consumers(self):
        """How many connections wait for a task."""
        with redis.Redis.from_url(self.url) as client:
            return sum(connection["cmd"] == "brpop" for connection in client.client_list())

    def _spawn(self):
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


def postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    return shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=name)


if __name__ == "__main__":
    with Postgres() as database, Redis() as broker:
        code = subprocess.call(sys.argv[1:], env={**os.environ, "DATABASE_URL": database.url, "REDIS_URL": broker.url})
    sys.exit(code)
