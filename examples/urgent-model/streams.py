"""The trial in plain PyTorch: a stream and a thread for each job. partitions.ts does the same with execplace."""

import collections
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from models import batch, urgent


def trial(pauses: list[float], in_flight: int, is_prioritized: bool) -> dict[str, object]:
    # A lower number wins, and PyTorch clamps it to what the device has.
    streams = [torch.cuda.Stream(), torch.cuda.Stream(priority=-100 if is_prioritized else 0)]
    outputs = [torch.zeros_like(batch.input), torch.zeros_like(urgent.input)]
    torch.cuda.synchronize()
    has_begun, is_over = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        ends = pool.submit(_run_batches, streams[0], outputs[0], in_flight, has_begun, is_over)
        try:
            has_begun.wait(60)
            with torch.cuda.stream(streams[1]):
                latencies = [_request(pause, streams[1], outputs[1]) for pause in pauses]
        finally:
            is_over.set()
    errors = [batch.error_of(outputs[0]), urgent.error_of(outputs[1])]
    return {"latencies": latencies, "batchEnds": ends.result(), "errors": errors}


def _request(pause: float, stream: torch.cuda.Stream, y: torch.Tensor) -> float:
    time.sleep(pause / 1e3)
    start = time.perf_counter()
    urgent.infer(urgent.input, y)
    stream.synchronize()
    return (time.perf_counter() - start) * 1e3


def _run_batches(
    stream: torch.cuda.Stream,
    y: torch.Tensor,
    in_flight: int,
    has_begun: threading.Event,
    is_over: threading.Event,
) -> list[float]:
    ends = []
    events: collections.deque[torch.cuda.Event] = collections.deque()
    with torch.cuda.stream(stream):
        while not is_over.is_set():
            batch.infer(batch.input, y)
            events.append(stream.record_event())
            if len(events) == in_flight:
                events.popleft().synchronize()
                ends.append(time.perf_counter() * 1e3)
                has_begun.set()
    stream.synchronize()
    return ends
