"""The heat equation, in raw kernels."""

from pathlib import Path
from typing import Any

import cupy
import numpy
from rounds import time_rounds

SOURCE = (Path(__file__).resolve().parents[2] / "kernels.cu").read_text()


def time_heat(job: dict[str, Any], stream: Any) -> tuple[list[float], list[float]]:
    """Returns each round's seconds, and the plate's diagonal after the last."""
    work = job["work"]
    side = work["size"]
    block = tuple(work["block"])
    grid = (side // block[0], side // block[1])
    size = numpy.int32(side)
    first, second = (cupy.empty((side, side), cupy.float32) for _ in range(2))
    cupy.RawKernel(SOURCE, "heat_start")(grid, block, (size, numpy.float64(work["wavenumber"]), first))

    step = cupy.RawKernel(SOURCE, "heat_step")
    forth, back = (size, first, second), (size, second, first)

    def run() -> None:
        for _ in range(work["roundSteps"] // 2):
            step(grid, block, forth)
            step(grid, block, back)

    return time_rounds(job["rounds"], stream, run), first.get().diagonal().tolist()
