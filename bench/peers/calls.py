"""Small framework calls in plain Python, as one of the programs that harness/protocol.ts describes.

execplace's program imports this file too, so both time the very same functions.
"""

import importlib
import json
import sys
import time
from typing import Any

ELEMENTS = 32


def torch_step(x: Any, y: Any) -> None:
    y.add_(x)


def cupy_step(x: Any, y: Any) -> None:
    y += x


def full(framework: str, value: int) -> Any:
    module = importlib.import_module(framework)
    options = {"device": "cuda"} if framework == "torch" else {}
    return module.full((ELEMENTS,), value, dtype=module.int32, **options)


def least_of(framework: str, tensor: Any) -> int:
    return int(importlib.import_module(framework).from_dlpack(tensor).min())


def time_calls(work: dict[str, Any], rounds: int) -> tuple[list[float], list[int]]:
    """Returns each round's seconds, and what the buffers hold after the last."""
    framework = work["framework"]
    cuda = importlib.import_module(framework).cuda
    step = torch_step if framework == "torch" else cupy_step
    stream = cuda.Stream() if framework == "torch" else cuda.Stream(non_blocking=True)
    seconds = []
    with stream:
        x = full(framework, 1)
        buffers = [full(framework, 0) for _ in range(work["buffers"])]
        targets = buffers * (work["roundTasks"] // len(buffers))
        is_awaited = work["isAwaited"]
        for _ in range(rounds):
            start = time.perf_counter()
            for y in targets:
                step(x, y)
                if is_awaited:
                    stream.synchronize()
            stream.synchronize()
            seconds.append(time.perf_counter() - start)
        return seconds, [int(y.min()) for y in buffers]


def main() -> None:
    for job in json.load(sys.stdin)["jobs"]:
        seconds, values = time_calls(job["work"], job["rounds"])
        sample = {"contender": job["contender"], "name": job["name"], "seconds": seconds, "values": values}
        print(json.dumps(sample), flush=True)


if __name__ == "__main__":
    main()
