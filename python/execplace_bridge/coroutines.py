"""Runs what an `async def` returns."""

from __future__ import annotations

import threading
from types import CoroutineType


class _EventLoop:
    """A thread keeps its loop, since connections and locks that one call makes are bound to it."""

    def __init__(self) -> None:
        import asyncio  # It takes longer to import than all of the bridge.

        self.loop = asyncio.new_event_loop()

    def __del__(self) -> None:
        self.loop.close()


_thread = threading.local()


def complete(result: object) -> object:
    """Runs a coroutine to its result. Any other value is a result already."""
    if not isinstance(result, CoroutineType):
        return result
    if not hasattr(_thread, "events"):
        _thread.events = _EventLoop()
    return _thread.events.loop.run_until_complete(result)
