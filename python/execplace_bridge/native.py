"""The addon's functions, in the order of `Services` in native/python/services.cc.

The addon passes the address of that table as the last command-line argument.
"""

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
    """Makes all future work on `later` wait for the work that is on `earlier` now."""
    _check(_services.order(earlier, later, device))


def in_primary_context(device: int, step: Callable[[], object]) -> None:
    """Runs `step` with the device's primary context current.

    An exception from `step` cannot cross the addon, so it is printed and otherwise ignored.
    """
    _check(_services.in_primary(device, Step(step)))


def _check(reason: Optional[bytes]) -> None:
    if reason is not None:
        raise RuntimeError(reason.decode())
