"""The addon's functions, in the order of `Services` in native/python/services.cc.

The addon passes the address of that table as the last command-line argument.
"""

import ctypes
import sys
from ctypes import CFUNCTYPE, POINTER, PYFUNCTYPE, c_bool, c_char_p, c_int, c_void_p, py_object
from typing import Any, Callable, Optional, TypeVar

Serve = CFUNCTYPE(None, c_void_p)
_Step = CFUNCTYPE(c_bool)
_Result = TypeVar("_Result")


class _Services(ctypes.Structure):
    # A CFUNCTYPE lets go of the GIL for the call, and a PYFUNCTYPE keeps it.
    _fields_ = [
        ("begin", CFUNCTYPE(c_void_p, Serve)),
        ("exchange", CFUNCTYPE(c_char_p, c_void_p, c_char_p)),
        ("release", PYFUNCTYPE(None, c_void_p)),
        ("capsule", PYFUNCTYPE(py_object, c_void_p, c_void_p, c_bool)),
        ("order", CFUNCTYPE(c_char_p, c_void_p, c_void_p, c_int)),
        ("synchronize", CFUNCTYPE(c_char_p, c_void_p)),
        ("in_primary", CFUNCTYPE(c_char_p, _Step, c_int)),
        ("exempt", CFUNCTYPE(c_char_p, _Step)),
        ("capture", CFUNCTYPE(c_char_p, _Step, c_void_p, c_bool, POINTER(c_void_p))),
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


def synchronize(stream: int) -> None:
    _check(_services.synchronize(stream))


def in_primary_context(device: int, step: Callable[[], _Result]) -> _Result:
    """Runs `step` with the device's primary context current."""
    return _through(_services.in_primary, step, device)


def exempt_from_capture(step: Callable[[], _Result]) -> _Result:
    """Runs `step`, which may allocate although this thread is capturing."""
    return _through(_services.exempt, step)


def capture(stream: int, step: Callable[[], object], may_be_empty: bool) -> Optional[int]:
    """Captures what `step` enqueues on the stream. JavaScript must be sent the result, since it has to free it."""
    result = c_void_p()
    _through(_services.capture, step, stream, may_be_empty, ctypes.byref(result))
    return result.value


def _through(service: Any, step: Callable[[], _Result], *arguments: object) -> _Result:
    """Has a service call `step`. An exception cannot cross the addon, so it is raised again afterwards."""
    results: list[_Result] = []
    errors: list[BaseException] = []

    def guarded() -> bool:
        try:
            results.append(step())
        except BaseException as error:
            errors.append(error)
        return not errors

    reason = service(_Step(guarded), *arguments)
    if errors:
        raise errors.pop()
    _check(reason)
    return results.pop()


def _check(reason: Optional[bytes]) -> None:
    if reason is not None:
        raise RuntimeError(reason.decode())
