"""How `serve` and `worker` start and stop."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from reviewer.operations.logs import log_uncaught

logger = logging.getLogger(__name__)


@contextmanager
def service(stop: Callable[[], object]) -> Iterator[None]:
    """SIGTERM or Ctrl-C calls `stop`. The process ends with the block."""
    # Each query gives up the interpreter's lock. Behind a busy thread, getting it back would take 5 ms by default.
    sys.setswitchinterval(0.001)
    log_uncaught()
    on_signal(stop)
    try:
        yield
    except Exception:
        logger.exception("Stopped on an error")
        leave(1)
    logger.info("Stopped")
    leave(0)


def on_signal(function: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: function())


def hurry_on_signal() -> None:
    """Once it is stopping, a second signal skips the wait for tasks in flight."""
    logger.info("Stopping: waiting for tasks in flight")
    on_signal(lambda: leave(1))


def leave(code: int) -> NoReturn:
    """A normal exit would wait for every pool's threads, and so for a model that hangs. Their leases lapse instead."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


class WorkerDied(Exception):
    """The process stops, so that its supervisor starts a whole one."""


def check_alive(workers: list[threading.Thread]) -> None:
    if not all(thread.is_alive() for thread in workers):
        raise WorkerDied
