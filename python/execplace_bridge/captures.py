"""Captures task bodies into graphs, on a place's Python thread. src/bindings/python/capture decides when."""

from __future__ import annotations

import contextlib
import threading
import warnings
from typing import Callable, Collection, Iterator

from . import native, pools
from .frameworks import active_torch

# One thread at a time warms up, captures or frees. A framework that tunes its kernels waits for the whole device, and
# CUDA forbids that during a capture. Graphs and eager bodies never take this lock.
_lock = threading.Lock()


def warm_up(call: Callable[[], object]) -> None:
    with _lock:
        _call_for_no_result(call)


def _call_for_no_result(call: Callable[[], object]) -> None:
    if (result := call()) is not None:
        raise TypeError(
            f"a body with capture must return None, since its graph could not return this {type(result).__name__}. "
            "Write results into its tensors"
        )


@contextlib.contextmanager
def _guard_synchronize(is_green: bool) -> Iterator[None]:
    """Makes torch.cuda.synchronize() fail on the capturing thread, and only there.

    CUDA itself fails it on every thread during a capture, except that in a green context it fails it on none.
    """
    torch = active_torch()
    if not torch:
        yield
        return
    synchronize, capturing_thread, is_over = (
        torch._C._cuda_synchronize,
        threading.get_ident(),
        threading.Event(),
    )

    def guarded() -> None:
        if threading.get_ident() == capturing_thread:
            raise RuntimeError("torch.cuda.synchronize() cannot be called during a capture")
        if not is_green:
            is_over.wait()
        synchronize()

    torch._C._cuda_synchronize = guarded
    try:
        yield
    finally:
        torch._C._cuda_synchronize = synchronize
        is_over.set()


class CaptureStreams:
    """One thread's capture streams. `all_streams` has the addresses of these and of its eager streams."""

    def __init__(self, device: int, is_green: bool, all_streams: Collection[int]) -> None:
        self._device = device
        self._is_green = is_green
        self._all_streams = all_streams
        # By stream: its memory, and the functions and values whose memory its graphs use.
        self._open: dict[int, tuple[pools.Pool, list[object]]] = {}

    def open(self, stream: int) -> bool:
        """Refuses a stream that would inherit a workspace, which lies outside its pool and may be freed at any time."""
        if stream in pools.stale_streams:
            return False
        self._open[stream] = pools.Pool(self._device), []
        return True

    def capture(
        self, stream: int, call: Callable[[], object], used: object, may_be_empty: bool
    ) -> int | None:
        pool, kept = self._open[stream]

        def attempt() -> int | None:
            with pool.in_use(), _guard_synchronize(self._is_green):
                return native.capture(stream, lambda: _call_for_no_result(call), may_be_empty)

        with _lock:
            try:
                graph = attempt()
            except Exception as error:
                # Outside a capture, the frameworks would have freed their caches by themselves.
                if type(error).__name__ != "OutOfMemoryError":
                    raise
                pools.trim(self._device, self._all_streams)
                graph = attempt()
        kept.append(used)
        return graph

    def close(self, streams: Collection[int]) -> None:
        """Gives back all that the frameworks keep for these streams, which may be eager ones too."""
        # This thread only waits from here on, so it must not keep another from dropping the workspaces.
        pools.busy_threads.discard(threading.get_ident())
        with _lock:
            try:
                for stream in self._open.keys() & streams:
                    self._open.pop(stream)[0].close()
                pools.trim(self._device, self._all_streams, streams)
            except Exception as error:  # closing must go on, as after a fault
                warnings.warn(f"execplace could not free the frameworks' memory: {error}", RuntimeWarning)
