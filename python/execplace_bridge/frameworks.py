"""The arrays and streams of PyTorch, CuPy and NumPy."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any, Callable

from . import native
from .tensors import Tensor


def view_factory(framework: str, tensor: Tensor) -> Callable[[], Any]:
    """Imports the tensor into the framework once, and returns a function that makes new views of it.

    Each call of a body gets its own view, so it may reshape that in place.
    """
    module = importlib.import_module(framework)
    if framework == "numpy":
        # NumPy before 2.1 makes every array from DLPack read-only, so this uses the array interface.
        return module.asarray(tensor).view  # type: ignore[no-any-return]
    array = module.from_dlpack(tensor)
    return array.detach if framework == "torch" else array.view  # type: ignore[no-any-return]


def imported() -> tuple[bool, bool]:
    return "torch" in sys.modules, "cupy" in sys.modules


def active_torch() -> Any:
    """PyTorch, if it is using a GPU, or else None."""
    torch = "torch" in sys.modules and importlib.import_module("torch")
    return torch if torch and torch.cuda.is_initialized() else None


def active_cupy() -> Any:
    return importlib.import_module("cupy") if "cupy" in sys.modules else None


def stream_setters(stream: int, device: int) -> list[Callable[[], object]]:
    """For each framework that is imported, a function that makes the stream current on this thread."""
    has_torch, has_cupy = imported()
    setters: list[Callable[[], object]] = []
    # import_module, unlike a look in sys.modules, waits for an import that another thread has under way.
    if has_torch and (cuda := importlib.import_module("torch").cuda).is_available():
        # PyTorch creates its whole pool of streams when it is first asked for one. That must happen in the primary
        # context, or the streams would be destroyed with this place's context.
        native.in_primary_context(device, functools.partial(cuda.Stream, device))
        setters.append(_torch_setter(stream, device))
    if has_cupy:
        setters.append(cupy_stream(stream).use)
    return setters


def cupy_stream(stream: int) -> Any:
    cuda = importlib.import_module("cupy").cuda
    is_recent = hasattr(cuda.Stream, "from_external")
    return cuda.Stream.from_external(_Stream(stream)) if is_recent else cuda.ExternalStream(stream)


def _torch_setter(stream: int, device: int) -> Callable[[], None]:
    torch = importlib.import_module("torch")
    external = torch.cuda.ExternalStream(stream, device)
    # Setting the stream takes microseconds, while this private query costs next to nothing. A chain of bodies stays on
    # one stream, so asking first usually saves the set.
    current = getattr(torch._C, "_cuda_getCurrentRawStream", lambda _: None)

    def make_current() -> None:
        if current(device) != stream:
            torch.cuda.set_stream(external)

    return make_current


class _Stream:
    """Wraps a stream handle in the `__cuda_stream__` protocol."""

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle
