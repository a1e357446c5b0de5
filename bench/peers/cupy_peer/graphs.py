"""CUDA graphs, by stream capture."""

from functools import partial
from typing import Any, Callable


def captured(stream: Any, enqueue: Callable[[], None]) -> Callable[[], None]:
    stream.begin_capture()
    enqueue()
    graph = stream.end_capture()
    graph.upload(stream)
    return partial(graph.launch, stream)
