"""The clock of CuPy's jobs."""

import time
from typing import Any, Callable


def time_rounds(
    rounds: int, stream: Any, work: Callable[[], None], prepare: Callable[[], None] = lambda: None
) -> list[float]:
    """A round lasts until the stream is idle. `prepare` comes before each, untimed."""
    seconds = []
    for _ in range(rounds):
        prepare()
        stream.synchronize()
        start = time.perf_counter()
        work()
        stream.synchronize()
        seconds.append(time.perf_counter() - start)
    return seconds
