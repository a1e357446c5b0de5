"""The addon's functions, as native/python/interpreter.cc lists them. Their table's address is the last argument."""

import ctypes
import sys
from ctypes import CFUNCTYPE, PYFUNCTYPE, c_bool, c_char_p, c_int, c_void_p, py_object
from typing import Callable, Optional

Serve = CFUNCTYPE(None, c_void_p)
Step = CFUNCTYPE(None)


class _Services(ctypes.Structure):
    # A CFUNCTYPE lets go of the GIL for the call, and a PYFUNCTYPE keeps it.
    _fields_ = [
        ("begin", CFUNCTYPE(c_void_p, Serve)),
        ("exchange", CFUNCTYPE(c_char_p, c_void_p, c_char_p)),
        ("release", PYFUNCTYPE(None, c_void_p)),
        ("capsule", PYFUNCTYPE(py_object, c_void_p, c_void_p, c_bool)),
        ("order", CFUNCTYPE(c_char_p, c_void_p, c_void_p, c_int)),
        ("in_primary", CFUNCTYPE(c_char_p, c_int, Step)),
    ]


_services = _Services.from_address(int(sys.argv[-1]))
begin = _services.begin
exchange = _services.exchange
release = _services.release
capsule = _services.capsule

LEGACY_STREAM, PER_THREAD_STREAM = 1, 2


def order_streams(earlier: int, later: int, device: int) -> None:
    """Has what `later` gets from now on wait for what `earlier` has now."""
    _check(_services.order(earlier, later, device))


def in_primary_context(device: int, step: Callable[[], object]) -> None:
    """An exception cannot cross the addon. It is printed, and otherwise ignored."""
    _check(_services.in_primary(device, Step(step)))


def _check(reason: Optional[bytes]) -> None:
    if reason is not None:
        raise RuntimeError(reason.decode())
