"""The kernels of sweeps/kernels.cu."""

from functools import partial
from pathlib import Path
from typing import Any, Callable

import cupy

MODULE = cupy.RawModule(code=(Path(__file__).resolve().parent.parent / "sweeps/kernels.cu").read_text())


def bind(name: str, work: dict[str, Any], *arguments: Any) -> Callable[[], None]:
    """Returns a call that launches the kernel on the current stream, with the work's geometry."""
    geometry = work["geometry"]
    return partial(MODULE.get_function(name), (geometry["grid"],), (geometry["block"],), arguments)
