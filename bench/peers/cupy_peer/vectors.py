"""axpy and dot: through an ElementwiseKernel and cuBLAS for `cupy`, and raw kernels for `cupy-raw`."""

from functools import partial
from typing import Any, Callable

import cupy
import numpy
from cupy import cublas
from rounds import time_rounds
from sweeps import bind


def calls_of(job: dict[str, Any], x: Any, y: Any, total: Any) -> list[Callable[[], None]]:
    """What one axpy or dot takes."""
    work = job["work"]
    is_raw = job["contender"] == "cupy-raw"
    count, a = numpy.uint32(work["length"]), numpy.float32(work["factor"])
    if work["operation"] == "dot":
        if is_raw:
            return [partial(total.fill, 0), bind("dot_doubles", work, count, x, y, total)]
        return [partial(cublas.dot, x, y, out=total)]
    if is_raw:
        return [bind("axpy_floats", work, count, a, x, y)]
    axpy = cupy.ElementwiseKernel("float32 a, float32 x", "float32 y", "y += a * x", "axpy")
    return [partial(axpy, a, x, y)]


def time_vectors(job: dict[str, Any], stream: Any) -> tuple[list[float], list[float]]:
    work = job["work"]
    is_dot = work["operation"] == "dot"
    dtype, fill = (cupy.float64, "fill_doubles") if is_dot else (cupy.float32, "fill_floats")
    count = numpy.uint32(work["length"])
    x, y = (cupy.empty(work["length"], dtype) for _ in range(2))
    for vector, period in zip((x, y), work["periods"]):
        bind(fill, work, count, numpy.uint32(period), vector)()
    total = cupy.zeros((), cupy.float64)
    calls = calls_of(job, x, y, total) * work["roundCalls"]

    def run() -> None:
        for call in calls:
            call()

    seconds = time_rounds(job["rounds"], stream, run)
    if not is_dot:
        bind("dot_floats", work, count, x, y, total)()
    return seconds, [float(total.get())]
