"""Conjugate gradients in raw kernels: launched one by one for `cupy-raw`, and captured for `cupy-graph`.

A ReductionKernel has no output for each element, so it cannot fuse a sweep with its sum.
"""

from typing import Any, Callable

import cupy
import cupyx
import numpy
from graphs import captured
from rounds import time_rounds
from sweeps import bind


def time_poisson(job: dict[str, Any], stream: Any) -> tuple[list[float], list[float]]:
    work = job["work"]
    side, between_checks = work["size"], work["checkIterations"]
    size, cells = numpy.uint32(side), numpy.uint32(side * side)
    x, r, p, q = (cupy.empty((side, side), cupy.float64) for _ in range(4))
    pq, rr, rr_next = (cupy.empty(1, cupy.float64) for _ in range(3))
    residual = cupyx.empty_pinned((1,), numpy.float64)

    def start() -> None:
        for zeroed in (x, pq, rr):
            zeroed.fill(0)
        for b in (r, p):
            bind("fill_doubles", work, cells, numpy.uint32(work["period"]), b)()
        bind("dot_doubles", work, cells, r, r, rr)()

    def iteration(old: Any, new: Any) -> list[Callable[[], None]]:
        return [
            bind("cg_apply", work, size, p, q, pq, new),
            bind("cg_descend", work, size, old, pq, p, q, x, r, new),
            bind("cg_turn", work, size, old, new, r, p, pq),
        ]

    launches = (iteration(rr, rr_next) + iteration(rr_next, rr)) * (between_checks // 2)

    def launch_all() -> None:
        for launch in launches:
            launch()

    advance = captured(stream, launch_all) if job["contender"] == "cupy-graph" else launch_all

    def solve() -> None:
        for _ in range(work["roundIterations"] // between_checks):
            advance()
            rr.get(out=residual)
            if not residual[0] > 0:
                break

    seconds = time_rounds(job["rounds"], stream, solve, start)
    return seconds, x.get().diagonal().tolist()
