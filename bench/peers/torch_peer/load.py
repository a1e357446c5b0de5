"""Requests that arrive at given times beside a bulk job, with a stream priority and perhaps a split."""

import json
import math
import sys
import threading
import time
from typing import Any

from client import Client, bulk_client, bulk_rate, urgent_client
from places import Device, split

# Rows of one layout share their graphs, since cuDNN's search takes seconds on each new thread.
_clients: dict[str, tuple[Client, Client]] = {}


def _clients_for(work: dict[str, Any]) -> tuple[Client, Client]:
    layout = work["layout"]
    key = json.dumps([layout, work["urgent"], work["bulk"]])
    if key not in _clients:
        urgent, bulk = split(layout["urgentSms"]) if layout["kind"] == "split" else (Device(), Device())
        _clients[key] = urgent_client(urgent, work["urgent"]), bulk_client(bulk, work["bulk"])
    return _clients[key]


def _print_row(job: dict[str, Any], seconds: list[float], rate: float) -> None:
    p50, p99 = (1e3 * sorted(seconds)[math.ceil(len(seconds) * percent / 100) - 1] for percent in (50, 99))
    figures = f"{len(seconds)} requests, p50 {p50:.3f} ms, p99 {p99:.3f} ms, bulk {rate:.1f}/s"
    print(f"Measured {job['contender']} on {job['name']}: {figures}", file=sys.stderr, flush=True)


def time_load(job: dict[str, Any]) -> dict[str, object]:
    work = job["work"]
    urgent, bulk = _clients_for(work)
    is_over = threading.Event()
    batches = bulk.thread.submit(bulk.keep_busy, is_over)
    try:
        warm_up = urgent.thread.submit(urgent.serve, [time.perf_counter()] * job["warmUpRounds"]).result()
        start = time.perf_counter() + work["leadMs"] / 1e3
        timed = urgent.thread.submit(urgent.serve, [start + due / 1e3 for due in work["dueMs"]]).result()
    finally:
        is_over.set()
    rate = bulk_rate(work["bulk"], batches.result(), start, timed[-1][0])
    seconds = [end - arrival for arrival, end in warm_up + timed]
    _print_row(job, seconds[len(warm_up) :], rate)
    return {"seconds": seconds, "bulkRate": rate, "values": [urgent.error(), bulk.error()]}
