"""CuPy, as one of the programs that harness/protocol.ts describes."""

import json
import sys

import cupy
from heat import time_heat
from pointwise import time_pointwise
from poisson import time_poisson
from vectors import time_vectors

# Each returns the seconds of every round, and the values to check.
TIMERS = {"heat": time_heat, "vectors": time_vectors, "poisson": time_poisson, "pointwise": time_pointwise}


def main() -> None:
    jobs = json.load(sys.stdin)["jobs"]
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for job in jobs:
            seconds, values = TIMERS[job["work"]["kind"]](job, stream)
            sample = {
                "contender": job["contender"],
                "name": job["name"],
                "seconds": seconds,
                "values": values,
            }
            print(json.dumps(sample, allow_nan=False), flush=True)


if __name__ == "__main__":
    main()
