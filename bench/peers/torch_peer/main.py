"""PyTorch with hand-made CUDA graphs, as one of the programs that harness/protocol.ts describes."""

import contextlib
import gc
import json
import sys
import threading
from typing import Any

import torch
from busy import BusyThread
from client import Client, bulk_client, bulk_rate
from load import time_load
from places import Device, split

# For copies into pinned memory: as many as execplace uses, which leaves cores for the urgent job.
COPY_THREADS = 8


def time_alone(job: dict[str, Any], device: Device) -> dict[str, object]:
    work = job["work"]
    client = Client(device, work)
    with contextlib.closing(BusyThread()) if work.get("isGilBusy") else contextlib.nullcontext():
        spans = device.thread.submit(client.time_requests, work["pauses"]).result()
    return {"seconds": [end - start for start, end in spans], "values": [client.error()]}


def time_beside_bulk(job: dict[str, Any]) -> dict[str, object]:
    work, bulk_work = job["work"], job["work"]["bulk"]
    small, large = split(bulk_work["urgentSms"])
    urgent, bulk = Client(small, work), bulk_client(large, bulk_work)
    is_over = threading.Event()
    batches = large.thread.submit(bulk.keep_busy, is_over)
    try:
        spans = small.thread.submit(urgent.time_requests, work["pauses"]).result()
    finally:
        is_over.set()
    first, last = spans[job["warmUpRounds"]][0], spans[-1][1]
    return {
        "seconds": [end - start for start, end in spans],
        "bulkRate": bulk_rate(bulk_work, batches.result(), first, last),
        "values": [urgent.error(), bulk.error()],
    }


def time_batches(job: dict[str, Any], device: Device) -> dict[str, object]:
    work = job["work"]
    client = bulk_client(device, work)
    count = work["roundRequests"] // work["batch"]
    seconds = [device.thread.submit(client.time_batches, count).result() for _ in range(job["rounds"])]
    return {"seconds": seconds, "values": [client.error(by_row=True)]}


def main() -> None:
    torch.set_num_threads(min(COPY_THREADS, torch.get_num_threads()))
    # The weights were uploaded on the default stream, which no job's stream waits for.
    torch.cuda.synchronize()
    # A full collection would walk all that PyTorch and the models have made, and stall the requests for 0.1 s or more.
    gc.freeze()
    device = Device()
    for job in json.load(sys.stdin)["jobs"]:
        if job["work"]["kind"] == "load":
            figures = time_load(job)
        elif job["work"]["kind"] == "callers":
            figures = time_batches(job, device)
        else:
            figures = time_beside_bulk(job) if "bulk" in job["work"] else time_alone(job, device)
        print(json.dumps({"contender": job["contender"], "name": job["name"], **figures}), flush=True)


if __name__ == "__main__":
    main()
