import { setImmediate } from 'node:timers/promises';
import { contextOf, type ExecPlace } from '../places/exec-place.js';
import type { Station } from './issue/station.js';
import type { Runtime } from './runtime.js';

/** Enough small kernels to keep a GPU busy while the event loop does something else for 10 ms. */
const GPU_DEPTH = 4096;

/** Host tasks for each that may run. They tend to be few and large. */
const HOST_DEPTH = 4;

/** Awaiting settled promises never lets timers or I/O in, so `ready` does after this many milliseconds. */
const TURN_MS = 2;

export class Backpressure {
  readonly #runtime: Runtime;
  #turnStart = performance.now();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  async ready(place: ExecPlace | undefined): Promise<void> {
    const hasRoom = this.#conditionFor(place);
    // Many may have waited for the same room.
    while (!hasRoom()) await this.#runtime.ledger.until(hasRoom);
    if (performance.now() - this.#turnStart < TURN_MS) return;
    await setImmediate();
    this.#turnStart = performance.now();
  }

  #conditionFor(place: ExecPlace | undefined): () => boolean {
    const { hostTally, hostQueue, stations } = this.#runtime;
    const atHost = () => hostTally.undecided < HOST_DEPTH * hostQueue.concurrency;
    const at = (station: Station) => station.pending < GPU_DEPTH;
    if (place === undefined) return () => atHost() && stations.all().every(at);

    const context = contextOf("scheduler.ready's argument", place);
    if (!context) return atHost;
    const station = stations.at(context);
    return () => at(station);
  }
}
