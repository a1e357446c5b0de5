"""Pointwise stages under cupy.fuse: called one by one for `cupy-fuse`, and captured for `cupy-fuse-graph`."""

from functools import partial
from typing import Any

import cupy
import numpy
from graphs import captured
from rounds import time_rounds


def time_pointwise(job: dict[str, Any], stream: Any) -> tuple[list[float], list[float]]:
    work = job["work"]
    period = work["period"]
    x = (cupy.arange(work["length"], dtype=cupy.int32) % period + 1).astype(cupy.float32)
    y = cupy.empty_like(x)

    @cupy.fuse()
    def apply_stages(value: Any, result: Any) -> None:
        for stage in work["stages"]:
            value = getattr(cupy, stage["operation"])(value, numpy.float32(stage["operand"]))
        result[...] = value

    def call_all() -> None:
        for _ in range(work["roundCalls"]):
            apply_stages(x, y)

    # The first call compiles and loads the kernel, which is kept out of the capture.
    apply_stages(x, y)
    run = captured(stream, call_all) if job["contender"] == "cupy-fuse-graph" else call_all
    seconds = time_rounds(job["rounds"], stream, run, partial(y.fill, 0))
    values = y.get()
    repeats = numpy.array_equal(values[period:], values[:-period])
    return seconds, [*values[:period].tolist(), int(repeats)]
