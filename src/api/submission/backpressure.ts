import { ExecPlaceError } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import { contextOf, type ExecPlace } from '../../../places/exec-place.js';
import { checkPlaces } from '../../../places/place-list.js';
import type { Tally } from '../../core/job.js';
import { isInBodyOf } from '../../core/order/deadlock.js';
import { Gate, type Room } from '../../support/gate.js';
import { endOfLongTurn } from '../../support/turn.js';
import type { Runtime } from '../runtime.js';
import type { Settings } from '../settings.js';

/** Enough small kernels to keep a GPU busy while the event loop does something else for 10 ms. */
const GPU_DEPTH = 4096;

/** Each unfinished copy holds a host block, so large ones fill a place long before their number does. */
const GPU_COPY_BYTES = 256 * 2 ** 20;

/** Host tasks for each that may run. They tend to be few and large. */
const HOST_DEPTH = 4;

export class Backpressure {
  readonly #runtime: Runtime;
  readonly #settings: Settings;
  readonly #gates = new WeakMap<object, Gate>();
  /** By their first place, and then by all their ids. */
  readonly #gatesOfLists = new WeakMap<ContextPlace, Map<string, Gate>>();

  constructor(runtime: Runtime, settings: Settings) {
    this.#settings = settings;
    this.#runtime = runtime;
  }

  ready(where: ExecPlace | readonly ExecPlace[] | undefined): Promise<void> {
    const gate = Array.isArray(where) ? this.#gateToAny(where) : this.#gateTo(where as ExecPlace | undefined);
    // The tasks that fill the place may be waiting for this very body.
    return isInBodyOf(this.#runtime) ? Promise.resolve(endOfLongTurn()) : gate.pass();
  }

  #gateTo(place: ExecPlace | undefined): Gate {
    const context = place === undefined ? undefined : contextOf("scheduler.ready's argument", place);
    let gate = this.#gates.get(place ?? this);
    if (!gate) {
      gate = this.#newGate(this.#conditionFor(place && (context ?? 'host')), place && [context]);
      this.#gates.set(place ?? this, gate);
    }
    return gate;
  }

  #gateToAny(list: readonly ExecPlace[]): Gate {
    const places = checkPlaces("scheduler.ready's places", list);
    const [first] = places as [ContextPlace];
    const key = places.map(({ info }) => info.id).join();
    const gates = this.#gatesOfLists.get(first) ?? new Map<string, Gate>();
    let gate = gates.get(key);
    if (!gate) {
      const rooms = places.map((place) => ({ place, hasRoom: this.#conditionFor(place) }));
      const atAny: Room = (share) => rooms.some(({ place, hasRoom }) => place.isOpen && hasRoom(share));
      gate = this.#newGate((share) => atAny(share) || places.every(({ isOpen }) => !isOpen), places);
      this.#gatesOfLists.set(first, gates.set(key, gate));
    }
    return gate;
  }

  /** Tasks in line for a choice of places have no copies planned, by which a place would tell of their memory. */
  #newGate(hasRoomThere: Room, places: readonly (ContextPlace | undefined)[] | undefined): Gate {
    const { ledger, lobby, memory } = this.#runtime;
    const staging = memory.poolAt(DataPlace.host());
    return new Gate(
      (share) =>
        hasRoomThere(share) && staging.hasRoomToStage && (lobby.isEmpty || !lobby.isCrowdedAt(places)),
      (condition) => ledger.until(condition),
    );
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

  #conditionFor(place: ContextPlace | 'host' | undefined): Room {
    const { hostTally, stations } = this.#runtime;
    const { hostConcurrency, queueLimit } = this.#settings;
    // Half, which leaves a caller that has been let in room for more than one task.
    const depthOf = (usual: number) => Math.min(usual, queueLimit / 2);
    const atHost = () => hostTally.undecided < depthOf(HOST_DEPTH * hostConcurrency);
    if (place === 'host') return atHost;

    return (share) => {
      for (const station of stations.all()) {
        if (place && !station.places.includes(place)) continue;
        const isFull = station.pending >= share * depthOf(GPU_DEPTH);
        if (isFull || station.copyingBytes.total >= GPU_COPY_BYTES) return false;
      }
      return place !== undefined || atHost();
    };
  }
}
