"""The request loop of each thread that the addon starts: take a request from the thread's channel, and reply."""

from __future__ import annotations

import contextlib
import signal
import sys
import threading
from typing import Callable

from . import native, stdio, values
from .bodies import BodyServer
from .calls import CallServer
from .pools import busy_threads


def _serve(channel: int, server: BodyServer | CallServer) -> None:
    reply, thread = b"", threading.get_ident()
    while (request := native.exchange(channel, reply)) is not None:
        busy_threads.add(thread)
        reply = _reply_to(request, server.serve)
        busy_threads.discard(thread)


def _reply_to(request: bytes, serve: Callable[[bytes], object]) -> bytes:
    """This is a separate function so that the request's tensors are freed before the reply is sent."""
    try:
        return values.reply_with(serve(request))
    except BaseException as error:  # SystemExit too: Python must not end the Node.js process
        return values.reply_with_error(error)


def _serve_bodies(channel: int) -> None:
    with contextlib.closing(BodyServer()) as server:
        _serve(channel, server)


_body_callback = native.Serve(_serve_bodies)


def main() -> None:
    del sys.argv[1:]
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    stdio.reopen()
    _serve(native.begin(_body_callback), CallServer())
