import { contextOf, type ExecPlace } from '../places/exec-place.js';
import type { Station } from './issue/station.js';
import type { Runtime } from './runtime.js';
import { endOfLongTurn } from './turn.js';

/** Enough small kernels to keep a GPU busy while the event loop does something else for 10 ms. */
const GPU_DEPTH = 4096;

/** Each unfinished copy holds a host block, so large ones fill a place long before their number does. */
const GPU_COPY_BYTES = 256 * 2 ** 20;

/** Host tasks for each that may run. They tend to be few and large. */
const HOST_DEPTH = 4;

export class Backpressure {
  readonly #runtime: Runtime;
  readonly #latestCalls = new WeakMap<object, Promise<void>>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Callers are let in one by one, so that each has submitted before the room is judged for the next. */
  ready(place: ExecPlace | undefined): Promise<void> {
    const call = this.#admit(this.#conditionFor(place), this.#latestCalls.get(place ?? this));
    this.#latestCalls.set(place ?? this, call);
    return call;
  }

  async #admit(hasRoom: () => boolean, earlier: Promise<void> | undefined): Promise<void> {
    await earlier;
    await endOfLongTurn();
    if (!hasRoom()) await this.#runtime.ledger.until(hasRoom);
  }

  #conditionFor(place: ExecPlace | undefined): () => boolean {
    const { hostTally, hostQueue, stations } = this.#runtime;
    const atHost = () => hostTally.undecided < HOST_DEPTH * hostQueue.concurrency;
    const at = (station: Station) =>
      station.pending < GPU_DEPTH && station.copyingBytes.total < GPU_COPY_BYTES;
    if (place === undefined) return () => atHost() && stations.all().every(at);

    const context = contextOf("scheduler.ready's argument", place);
    if (!context) return atHost;
    return () => stations.all().every((station) => !station.places.includes(context) || at(station));
  }
}
