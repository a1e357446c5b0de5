"""The request loop of each thread that the addon starts: take a request from the thread's channel, and reply."""

from __future__ import annotations

import signal
import sys
from typing import Callable

from . import native, stdio, values
from .bodies import BodyServer
from .calls import CallServer


def _serve(channel: int, server: BodyServer | CallServer) -> None:
    reply = b""
    while (request := native.exchange(channel, reply)) is not None:
        reply = _reply_to(request, server.serve)


def _reply_to(request: bytes, serve: Callable[[bytes], object]) -> bytes:
    """This is a separate function so that the request's tensors are freed before the reply is sent."""
    try:
        return values.reply_with(serve(request))
    except BaseException as error:  # SystemExit too: Python must not end the Node.js process
        return values.reply_with_error(error)


_serve_bodies = native.Serve(lambda channel: _serve(channel, BodyServer()))


def main() -> None:
    del sys.argv[1:]
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    stdio.reopen()
    _serve(native.begin(_serve_bodies), CallServer())
