"""torch.compile on pointwise stages, as one of the programs that harness/protocol.ts describes.

It is apart from torch_peer/, which builds its models as it starts.
"""

import json
import sys
import time
from typing import Any, Callable

import torch
import torch._inductor.config

OPERATIONS = {"multiply": torch.mul, "add": torch.add, "maximum": torch.clamp_min}


def apply_stages(stages: list[tuple[Any, float]], x: Any, y: Any) -> None:
    for operation, operand in stages:
        x = operation(x, operand)
    y.copy_(x)


def captured(enqueue: Callable[[], None]) -> Any:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        enqueue()
    return graph.replay


def time_pointwise(job: dict[str, Any], compiled: Callable[..., None]) -> dict[str, object]:
    work = job["work"]
    period = work["period"]
    stages = [(OPERATIONS[stage["operation"]], stage["operand"]) for stage in work["stages"]]
    x = (torch.arange(work["length"], device="cuda") % period + 1).float()
    y = torch.empty_like(x)

    def call_all() -> None:
        for _ in range(work["roundCalls"]):
            compiled(stages, x, y)

    # The first call compiles and tunes the kernel, which a capture would forbid.
    compiled(stages, x, y)
    run = captured(call_all) if job["contender"] == "torch-compile-graph" else call_all

    seconds = []
    for _ in range(job["rounds"]):
        y.zero_()
        torch.cuda.synchronize()
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    repeats = torch.equal(y[period:], y[:-period])
    return {"seconds": seconds, "values": [*y[:period].tolist(), int(repeats)]}


def main() -> None:
    torch.set_grad_enabled(False)
    # A pool of compilers takes longer to start than these kernels take to compile.
    torch._inductor.config.compile_threads = 1
    compiled = torch.compile(apply_stages, fullgraph=True, dynamic=False)
    for job in json.load(sys.stdin)["jobs"]:
        figures = time_pointwise(job, compiled)
        print(json.dumps({"contender": job["contender"], "name": job["name"], **figures}), flush=True)


if __name__ == "__main__":
    main()
