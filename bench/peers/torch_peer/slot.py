"""A model as a hand-made CUDA graph, with the buffers of one request in flight."""

from typing import Any

import torch
from workloads import Workload

EAGER_CALLS = 2

# Destroying a graph can free a cuBLAS workspace that another graph uses, so all last as long as the process.
_graphs: list[Any] = []


class Slot:
    def __init__(self, workload: Workload, upload_stream: Any = None) -> None:
        """All work goes to the thread's current stream, except that uploads may have their own."""
        self._stream = torch.cuda.current_stream()
        self._upload_stream = upload_stream
        self._pinned_x = workload.inputs[0].pin_memory()
        self._pinned_y = torch.empty(workload.output_shape).pin_memory()
        self._result = self._pinned_y.numpy()
        self._x = torch.zeros_like(self._pinned_x, device="cuda")
        self._y = torch.zeros_like(self._pinned_y, device="cuda")
        self._done = torch.cuda.Event()

        for _ in range(EAGER_CALLS):
            workload.infer(self._x, self._y)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=self._stream):
            workload.infer(self._x, self._y)
        _graphs.append(self._graph)
        self._stream.synchronize()

    def submit(self, x: torch.Tensor) -> None:
        self._pinned_x.copy_(x)
        if self._upload_stream is None:
            self._x.copy_(self._pinned_x, non_blocking=True)
        else:
            with torch.cuda.stream(self._upload_stream):
                self._x.copy_(self._pinned_x, non_blocking=True)
            self._stream.wait_stream(self._upload_stream)
        self._graph.replay()
        self._pinned_y.copy_(self._y, non_blocking=True)
        self._done.record(self._stream)

    def result(self) -> Any:
        self._done.synchronize()
        return self._result.copy()
