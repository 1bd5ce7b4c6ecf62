"""Lets async code wait on the blocking client, under asyncio or Trio."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def in_thread(work: Callable[[], T], on_cancel: Callable[[], object] | None = None) -> T:
    """Without `on_cancel`, the work runs to its end even in a cancelled scope."""
    import anyio.to_thread

    try:
        with anyio.CancelScope(shield=on_cancel is None):
            # A limiter of its own: holds last for hours, and must not use up the application's pool of threads.
            return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
    except BaseException:
        if on_cancel is not None:
            await in_thread(on_cancel)
        raise
    raise AssertionError("Nothing cancels this scope.")
