"""The memory that PyTorch and CuPy keep for our streams, and how it is given back.

Both cache freed memory by stream, and PyTorch also keeps a cuBLAS workspace for each stream that has used cuBLAS. None
of that goes with the stream by itself.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import threading
from typing import Any, Collection, Iterator

from . import native
from .frameworks import active_cupy, active_torch, cupy_stream

# PyTorch names a pool by two numbers, and counts its own from 1. Ours start here, and must differ in the first number:
# PyTorch hashes only that one, and its table of pools doubles in size with each further collision.
_FIRST_OF_OURS = 2**40
_pool_numbers = itertools.count(_FIRST_OF_OURS)

# The threads that are serving a request, and so may be in the midst of a cuBLAS call.
busy_threads: set[int] = set()

# The addresses of the streams that are gone, while PyTorch may still have their workspaces.
stale_streams: set[int] = set()


class Pool:
    """Memory that only one stream's graphs use. What a captured function frees stays here, since its graph needs it."""

    def __init__(self, device: int) -> None:
        self._device = device
        self._torch_ids = [(next(_pool_numbers), 0) for _ in range(2)]
        self._torch_uses: list[tuple[int, int]] = []
        self._cupy_pool: Any = None

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Takes the allocations of this thread, and those on the current stream, such as a backward pass's."""
        with contextlib.ExitStack() as stack:
            if torch := active_torch():
                c = torch._C
                routes = c._cuda_beginAllocateCurrentStreamToPool, c._cuda_beginAllocateCurrentThreadToPool
                for route, pool in zip(routes, self._torch_ids):
                    route(self._device, pool)
                    self._torch_uses.append(pool)
                    stack.callback(c._cuda_endAllocateToPool, self._device, pool)
            if cupy := active_cupy():
                self._cupy_pool = self._cupy_pool or cupy.cuda.MemoryPool(_allocate_for_cupy)
                stack.enter_context(cupy.cuda.using_allocator(self._cupy_pool.malloc))
            yield

    def close(self) -> None:
        """PyTorch's part is freed by the next `trim`."""
        while self._torch_uses:
            active_torch()._C._cuda_releasePool(self._device, self._torch_uses.pop())
        if self._cupy_pool is not None:
            active_cupy().cuda.Device(self._device).use()
            self._cupy_pool.free_all_blocks()


def _allocate_for_cupy(size: int) -> Any:
    cuda = active_cupy().cuda
    return cuda.MemoryPointer(native.exempt_from_capture(functools.partial(cuda.Memory, size)), 0)


def trim(device: int, streams: Collection[int], ended: Collection[int] = ()) -> None:
    """Frees what is cached for the streams, and the workspaces of those that have ended."""
    if torch := active_torch():
        _drop_workspaces(torch, ended)
        torch.cuda.empty_cache()
    if cupy := active_cupy():
        cupy.cuda.Device(device).use()
        for stream in streams:
            cupy.get_default_memory_pool().free_all_blocks(cupy_stream(stream))


def _drop_workspaces(torch: Any, streams: Collection[int]) -> None:
    library = ctypes.CDLL(torch._C.__file__)
    if clear := getattr(library, "_ZN2at4cuda30clearCublasWorkspacesForStreamEP11CUstream_st", None):
        for stream in streams:
            clear(ctypes.c_void_p(stream))
        return

    # PyTorch 2.11 and earlier can only drop all workspaces at once. Our graphs do not mind, since theirs stay in their
    # pools. But another graph may use one from outside its pool, and another thread may be about to launch with one.
    stale_streams.update(streams)
    pools = {segment["segment_pool_id"] for segment in torch.cuda.memory_snapshot()}
    has_other_graphs = any(pool != (0, 0) and pool[0] < _FIRST_OF_OURS for pool in pools)
    if stale_streams and not has_other_graphs and busy_threads <= {threading.get_ident()}:
        torch._C._cuda_clearCublasWorkspaces()
        stale_streams.clear()
