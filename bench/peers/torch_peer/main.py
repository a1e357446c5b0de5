"""PyTorch with hand-made CUDA graphs, as one of the programs that harness/protocol.ts describes."""

import contextlib
import json
import math
import sys
import threading
import time
from typing import Any

import torch
from busy import BusyThread
from places import Device, split
from slot import Slot
from workloads import INPUTS, workload

# For copies into pinned memory: as many as execplace uses, which leaves cores for the urgent job.
COPY_THREADS = 8


class Client:
    """Sends a workload's inputs in turn, and keeps the last output for each. It works on its place's thread."""

    def __init__(self, place: Device, inference: dict[str, Any], in_flight: int = 1) -> None:
        self._workload = workload(inference["model"], inference["batch"])
        self._outputs: list[Any] = [None] * INPUTS
        self._slots = place.thread.submit(self._capture, place, in_flight).result()

    def _capture(self, place: Device, in_flight: int) -> list[Slot]:
        torch.cuda.set_stream(place.new_stream())
        upload_stream = place.new_stream() if in_flight > 1 else None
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

    def error(self) -> Any:
        """JSON has no NaN, and the harness takes null as wrong."""
        error = self._workload.error_of(self._outputs)
        return error if math.isfinite(error) else None


def time_alone(job: dict[str, Any], device: Device) -> dict[str, object]:
    work = job["work"]
    client = Client(device, work)
    with contextlib.closing(BusyThread()) if work.get("isGilBusy") else contextlib.nullcontext():
        spans = device.thread.submit(client.time_requests, work["pauses"]).result()
    return {"seconds": [end - start for start, end in spans], "values": [client.error()]}


def time_beside_bulk(job: dict[str, Any]) -> dict[str, object]:
    work, bulk_work = job["work"], job["work"]["bulk"]
    small, large = split(bulk_work["urgentSms"])
    urgent, bulk = Client(small, work), Client(large, bulk_work, bulk_work["inFlight"])
    is_over = threading.Event()
    batches = large.thread.submit(bulk.keep_busy, is_over)
    try:
        spans = small.thread.submit(urgent.time_requests, work["pauses"]).result()
    finally:
        is_over.set()
    first, last = spans[job["warmUpRounds"]][0], spans[-1][1]
    return {
        "seconds": [end - start for start, end in spans],
        "bulkRate": bulk_work["batch"]
        * sum(first <= end <= last for end in batches.result())
        / (last - first),
        "values": [urgent.error(), bulk.error()],
    }


def main() -> None:
    torch.set_num_threads(min(COPY_THREADS, torch.get_num_threads()))
    # The weights were uploaded on the default stream, which no job's stream waits for.
    torch.cuda.synchronize()
    device = Device()
    for job in json.load(sys.stdin)["jobs"]:
        figures = time_beside_bulk(job) if "bulk" in job["work"] else time_alone(job, device)
        print(json.dumps({"contender": job["contender"], "name": job["name"], **figures}), flush=True)


if __name__ == "__main__":
    main()
