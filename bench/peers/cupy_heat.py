"""The heat equation in CuPy, as one of the programs that harness/protocol.ts describes."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import cupy
import numpy

SOURCE = (Path(__file__).resolve().parent.parent / "kernels.cu").read_text()


def time_heat(work: dict[str, Any], rounds: int, stream: Any) -> tuple[list[float], list[float]]:
    """Returns each round's seconds, and the plate's diagonal after the last."""
    side = work["size"]
    block = tuple(work["block"])
    grid = (side // block[0], side // block[1])
    size = numpy.int32(side)
    first, second = (cupy.empty((side, side), cupy.float32) for _ in range(2))
    cupy.RawKernel(SOURCE, "heat_start")(grid, block, (size, numpy.float64(work["wavenumber"]), first))
    stream.synchronize()

    step = cupy.RawKernel(SOURCE, "heat_step")
    forth, back = (size, first, second), (size, second, first)
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        for _ in range(work["roundSteps"] // 2):
            step(grid, block, forth)
            step(grid, block, back)
        stream.synchronize()
        seconds.append(time.perf_counter() - start)
    return seconds, first.get().diagonal().tolist()


def main() -> None:
    jobs = json.load(sys.stdin)["jobs"]
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for job in jobs:
            seconds, values = time_heat(job["work"], job["rounds"], stream)
            sample = {
                "contender": job["contender"],
                "name": job["name"],
                "seconds": seconds,
                "values": values,
            }
            print(json.dumps(sample, allow_nan=False), flush=True)


if __name__ == "__main__":
    main()
