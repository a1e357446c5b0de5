"""A model at a place, as a server of requests or as a bulk job."""

import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch
from places import Device
from slot import Slot
from workloads import INPUTS, workload

IN_FLIGHT = 2

# In CUDA, a lower number is a higher priority.
URGENT_PRIORITY = -1


class Client:
    """Sends a workload's inputs in turn, and keeps the last output for each. It works on its place's thread."""

    def __init__(
        self,
        place: Device,
        inference: dict[str, Any],
        in_flight: int = 1,
        priority: int = 0,
        has_upload_stream: bool = False,
    ) -> None:
        self.thread = place.thread
        self._workload = workload(inference["model"], inference["batch"])
        self._outputs: list[Any] = [None] * INPUTS
        self._slots = place.thread.submit(
            self._capture, place, in_flight, priority, has_upload_stream
        ).result()

    def _capture(self, place: Device, in_flight: int, priority: int, has_upload_stream: bool) -> list[Slot]:
        torch.cuda.set_stream(place.new_stream(priority))
        upload_stream = place.new_stream(priority) if has_upload_stream else None
        return [Slot(self._workload, upload_stream) for _ in range(in_flight)]

    def time_requests(self, pauses: list[int]) -> list[tuple[float, float]]:
        """When each request began and ended."""
        (slot,) = self._slots
        spans = []
        for index, pause in enumerate(pauses):
            time.sleep(pause / 1e3)
            start = time.perf_counter()
            slot.submit(self._workload.inputs[index % INPUTS])
            self._outputs[index % INPUTS] = slot.result()
            spans.append((start, time.perf_counter()))
        return spans

    def serve(self, due: list[float]) -> list[tuple[float, float]]:
        """When each request arrived and was answered, given when it is due.

        Another thread waits for the answers, so a request is queued on the GPU while the one before it runs.
        """
        arrivals: list[float] = []
        answers: list[Future[float]] = []
        with ThreadPoolExecutor(1) as collector:
            for index, arrival in enumerate(due):
                if index >= len(self._slots):
                    answers[index - len(self._slots)].result()
                # A timer that is late moves the arrival, as on our side. A busy server does not.
                if (pause := arrival - time.perf_counter()) > 0:
                    time.sleep(pause)
                    arrival = time.perf_counter()
                arrivals.append(arrival)
                slot = self._slots[index % len(self._slots)]
                slot.submit(self._workload.inputs[index % INPUTS])
                answers.append(collector.submit(self._collect, slot, index))
        return [(arrival, answer.result()) for arrival, answer in zip(arrivals, answers)]

    def _collect(self, slot: Slot, index: int) -> float:
        self._outputs[index % INPUTS] = slot.result()
        return time.perf_counter()

    def keep_busy(self, is_over: threading.Event) -> list[float]:
        """When each batch ended."""
        ends: list[float] = []
        sent = 0
        while not is_over.is_set() or len(ends) < INPUTS:
            slot = self._slots[sent % len(self._slots)]
            if sent >= len(self._slots):
                self._outputs[len(ends) % INPUTS] = slot.result()
                ends.append(time.perf_counter())
            slot.submit(self._workload.inputs[sent % INPUTS])
            sent += 1
        torch.cuda.current_stream().synchronize()
        return ends

    def time_batches(self, count: int) -> float:
        """The seconds that so many batches take, with one in flight in each slot."""
        depth = len(self._slots)
        start = time.perf_counter()
        for index in range(count + depth):
            slot = self._slots[index % depth]
            if index >= depth:
                self._outputs[(index - depth) % INPUTS] = slot.result()
            if index < count:
                slot.submit(self._workload.inputs[index % INPUTS])
        return time.perf_counter() - start

    def error(self, by_row: bool = False) -> Any:
        """JSON has no NaN, and the harness takes null as wrong."""
        error = self._workload.error_of(self._outputs, by_row)
        return error if math.isfinite(error) else None


def bulk_client(place: Device, inference: dict[str, Any]) -> Client:
    return Client(place, inference, IN_FLIGHT, has_upload_stream=True)


def urgent_client(place: Device, inference: dict[str, Any]) -> Client:
    return Client(place, inference, IN_FLIGHT, priority=URGENT_PRIORITY)


def bulk_rate(inference: dict[str, Any], ends: list[float], first: float, last: float) -> float:
    """Images a second between those times, for batches that ended at `ends`."""
    return float(inference["batch"] * sum(first <= end <= last for end in ends) / (last - first))
