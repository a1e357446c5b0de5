"""Python's standard output and error, which share their file descriptors with Node.js."""

from __future__ import annotations

import io
import select
import sys
from typing import Any


class _BlockingFile(io.FileIO):
    """Waits until it can write. Node.js makes a pipe non-blocking, and Python would lose what does not fit at once."""

    def write(self, data: Any) -> int:
        while True:
            count: int | None = super().write(data)
            if count is not None:
                return count
            select.select([], [self], [])


def reopen() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            continue
        buffer = io.BufferedWriter(_BlockingFile(stream.fileno(), "w", closefd=False))
        # Line-buffered, because the interpreter is never finalized, so nothing would flush the buffer at exit.
        setattr(sys, name, io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True))
