import signal
import threading
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from reviewer.celery import workers
from runs.errors import Problem
from runs.llm.calls import warm
from runs.management.base import PausegateCommand
from runs.queues import APPS


class Command(PausegateCommand):
    help = "Runs Celery workers alone, for a deployment on Redis."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queue", choices=list(APPS), help="Serve one queue only. By default, both.")

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise Problem("A separate worker needs REDIS_URL. Without Redis, `serve` runs the workers itself.")
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        queues = [options["queue"]] if options["queue"] else list(APPS)
        warm()
        with workers(queues) as threads:
            self.progress(f"Working on: {', '.join(queues)}.")
            while not stop.wait(1):
                if not all(thread.is_alive() for thread in threads):
                    raise Problem("A worker stopped on an error, which is in the log above.")
