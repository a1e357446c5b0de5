import { ExecPlaceError } from '../native/errors.js';
import type { ContextPlace } from '../places/context-place.js';
import { DataPlace } from '../places/data-place.js';
import { contextOf, type ExecPlace } from '../places/exec-place.js';
import { Gate } from './gate.js';
import type { Station } from './issue/station.js';
import { isInBodyOf } from './order/deadlock.js';
import type { Tally } from './order/job.js';
import type { Runtime } from './runtime.js';
import type { Settings } from './settings.js';
import { endOfLongTurn } from './turn.js';

/** Enough small kernels to keep a GPU busy while the event loop does something else for 10 ms. */
const GPU_DEPTH = 4096;

/** Each unfinished copy holds a host block, so large ones fill a place long before their number does. */
const GPU_COPY_BYTES = 256 * 2 ** 20;

/** Host tasks for each that may run. They tend to be few and large. */
const HOST_DEPTH = 4;

const ARGUMENT = "scheduler.ready's argument";

export class Backpressure {
  readonly #runtime: Runtime;
  readonly #settings: Settings;
  readonly #gates = new WeakMap<object, Gate>();

  constructor(runtime: Runtime, settings: Settings) {
    this.#settings = settings;
    this.#runtime = runtime;
  }

  ready(place: ExecPlace | undefined): Promise<void> {
    if (place !== undefined) contextOf(ARGUMENT, place);
    const gate = this.#gates.get(place ?? this) ?? this.#openGate(place);
    // The tasks that fill the place may be waiting for this very body.
    return isInBodyOf(this.#runtime) ? Promise.resolve(endOfLongTurn()) : gate.pass();
  }

  #openGate(place: ExecPlace | undefined): Gate {
    const { ledger, memory } = this.#runtime;
    const hasRoomThere = this.#conditionFor(place);
    const staging = memory.poolAt(DataPlace.host());
    const gate = new Gate(
      () => hasRoomThere() && staging.hasRoomToStage,
      (condition) => ledger.until(condition),
    );
    this.#gates.set(place ?? this, gate);
    return gate;
  }

  /** Throws `QUEUE_FULL`, or else renews the tally's allowance. `place` is undefined for the host. */
  checkRoom(tally: Tally, place: ContextPlace | undefined): void {
    const { queueLimit } = this.#settings;
    if (this.#pendingAt(place) >= queueLimit) this.#runtime.sequencer.catchUp();
    const pending = this.#pendingAt(place);
    tally.allowance = queueLimit - pending;
    if (tally.allowance > 0) return;
    throw new ExecPlaceError(
      'QUEUE_FULL',
      `Cannot submit to ${place ?? 'the host place'}: it has ${pending} unfinished tasks and copies, and queueLimit is ${queueLimit}. ` +
        'Await scheduler.ready(place) between submits',
    );
  }

  #pendingAt(place: ContextPlace | undefined): number {
    const { hostTally, stations } = this.#runtime;
    if (!place) return hostTally.undecided + hostTally.cancelled;
    return stations
      .all()
      .reduce(
        (sum, station) => sum + (station.places.includes(place) ? station.pending + station.cancelled : 0),
        0,
      );
  }

  #conditionFor(place: ExecPlace | undefined): () => boolean {
    const { hostTally, stations } = this.#runtime;
    const { hostConcurrency, queueLimit } = this.#settings;
    // Half, which leaves a caller that has been let in room for more than one task.
    const depthOf = (usual: number) => Math.min(usual, queueLimit / 2);
    const atHost = () => hostTally.undecided < depthOf(HOST_DEPTH * hostConcurrency);
    const at = (station: Station) =>
      station.pending < depthOf(GPU_DEPTH) && station.copyingBytes.total < GPU_COPY_BYTES;
    if (place === undefined) return () => atHost() && stations.all().every(at);

    const context = contextOf(ARGUMENT, place);
    if (!context) return atHost;
    const unlessElsewhere = (station: Station) => !station.places.includes(context) || at(station);
    return () => stations.all().every(unlessElsewhere);
  }
}
