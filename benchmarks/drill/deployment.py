"""The processes under drill, each restarted as a supervisor would restart it."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from tests.support.processes import Process, eventually, free_port
from tests.support.services import Postgres, Redis

# A process that starts while the database is down may exit.
STARTS = 3
START_SECONDS = 600


class Supervised:
    """A command that keeps running, and prints `ready` once it is."""

    def __init__(self, name: str, ready: str, *arguments: str) -> None:
        self.name, self._ready, self.process = name, ready, Process({}, *arguments)
        # How often it was found dead without having been killed.
        self.deaths = 0

    def start(self) -> None:
        for _ in range(STARTS):
            said = len(self.process.output)
            self.process.start()
            eventually(lambda said=said: self.dead or self._ready in self.process.output[said:], START_SECONDS)
            if not self.dead:
                return
        raise RuntimeError(f"{self.name} does not start:\n{self.process.output[said:]}")

    def stop(self) -> None:
        self.deaths += self.dead
        self.process.kill()

    @property
    def dead(self) -> bool:
        return self.process.popen.poll() is not None


class Deployment:
    """Two web processes and two workers on PostgreSQL and Redis or, with no `services`, one embedded server."""

    def __init__(self, services: tuple[Postgres, Redis] | None) -> None:
        self.database, self.redis = services or (None, None)
        ports = [str(free_port()) for _ in range(2 if services else 1)]
        flags = ["--no-workers"] if services else []
        self.urls = [f"http://localhost:{port}" for port in ports]
        self.webs = [
            Supervised(f"web {n}", f":{port}", "serve", "--port", port, *flags) for n, port in enumerate(ports, 1)
        ]
        self.workers = [Supervised(f"worker {n}", "Working on", "worker") for n in (1, 2) if services]
        self.processes = [*self.webs, *self.workers]

    def __enter__(self) -> Self:
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Supervised.start, self.processes))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for supervised in self.processes:
            if supervised.process.popen:
                supervised.process.kill()

    def keep_logs(self, folder: Path) -> None:
        for supervised in self.processes:
            (folder / f"{supervised.name.replace(' ', '-')}.log").write_text(supervised.process.output)
