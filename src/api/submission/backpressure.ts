import { ExecPlaceError } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import { contextOf, type ExecPlace } from '../../../places/exec-place.js';
import { checkPlaces } from '../../../places/place-list.js';
import type { Core } from '../../core/core.js';
import { isInBodyAt } from '../../core/order/running-bodies.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import { Gate, type Room } from '../../support/gate.js';
import { endOfLongTurn } from '../../support/turn.js';
import type { Placer } from '../../work/placement/placer.js';

type Parts = Pick<Core, 'host' | 'lanes' | 'memory' | 'placeRuntimes' | 'residency' | 'sequencer'>;

interface QueueSettings {
  readonly queueLimit: number;
  readonly hostConcurrency: number;
}

interface ListGates {
  gate?: Gate;
  /** For the lists that go on with one more place. */
  readonly longer: WeakMap<ContextPlace, ListGates>;
}

/** Enough small kernels to keep a GPU busy while the event loop does something else for 10 ms. */
const GPU_DEPTH = 4096;

/** Each unfinished copy holds a host block, so large copies fill a place long before their number does. */
const GPU_COPY_BYTES = 256 * 2 ** 20;

/** How many host tasks may be queued for each that may run. They tend to be few and large. */
const HOST_DEPTH = 4;

/** The two limits on a place's queue: the soft one that `ready()` waits for, and `queueLimit`, which throws. */
export class Backpressure {
  readonly #core: Parts;
  readonly #placer: Placer;
  readonly #settings: QueueSettings;
  /** By their place. The gate to all places has this object as its key. */
  readonly #gates = new WeakMap<object, Gate>();
  /** The gates to lists of places: a trie with weak keys, so that a gate goes when any of its places does. */
  readonly #lists: ListGates = { longer: new WeakMap() };

  constructor(core: Parts, placer: Placer, settings: QueueSettings) {
    this.#core = core;
    this.#placer = placer;
    this.#settings = settings;
  }

  ready(where: ExecPlace | readonly ExecPlace[] | undefined): Promise<void> {
    const gate = Array.isArray(where) ? this.#gateToAny(where) : this.#gateTo(where as ExecPlace | undefined);
    // A host body is never kept waiting, since the tasks that fill the place may be blocked by that very body.
    return isInBodyAt(this.#core.host) ? Promise.resolve(endOfLongTurn()) : gate.pass();
  }

  #gateTo(place: ExecPlace | undefined): Gate {
    const context = place === undefined ? undefined : contextOf("scheduler.ready's argument", place);
    let gate = this.#gates.get(place ?? this);
    if (!gate) {
      gate = this.#newGate(this.#roomAt(place && (context ?? 'host')), place && [context]);
      this.#gates.set(place ?? this, gate);
    }
    return gate;
  }

  #gateToAny(list: readonly ExecPlace[]): Gate {
    const places = checkPlaces("scheduler.ready's places", list);
    let node = this.#lists;
    for (const place of places) {
      const next = node.longer.get(place) ?? { longer: new WeakMap() };
      node.longer.set(place, next);
      node = next;
    }
    if (!node.gate) {
      const rooms = places.map((place) => ({ place, hasRoom: this.#roomAt(place) }));
      const atAny: Room = (share) => rooms.some(({ place, hasRoom }) => place.isOpen && hasRoom(share));
      node.gate = this.#newGate((share) => atAny(share) || places.every(({ isOpen }) => !isOpen), places);
    }
    return node.gate;
  }

  /** The placer is asked too: its tasks hold host memory, but have no copies planned that a place could count. */
  #newGate(hasRoomThere: Room, places: readonly (ContextPlace | undefined)[] | undefined): Gate {
    const { lanes, memory, residency } = this.#core;
    const placer = this.#placer;
    const staging = memory.poolAt(DataPlace.host());
    return new Gate(
      (share) =>
        hasRoomThere(share) &&
        staging.hasRoomToStage(residency.queuedBytes) &&
        (placer.isEmpty || !placer.isCrowdedAt(places)),
      (condition) => lanes.until(() => condition() || lanes.isAbandoned),
    );
  }

  /** Counts the place's queue, and gives it credits up to `queueLimit`. With none to give, it throws `QUEUE_FULL`. */
  renewCredits(counters: QueueCounters, place: ContextPlace | undefined): void {
    const { queueLimit } = this.#settings;
    if (this.#queueLengthAt(place) >= queueLimit) this.#core.sequencer.pollAndFlush();
    const length = this.#queueLengthAt(place);
    counters.credits = queueLimit - length;
    if (counters.credits > 0) return;
    throw new ExecPlaceError(
      'QUEUE_FULL',
      `Cannot submit to ${place ?? 'the host place'}: it has ${length} unfinished tasks and copies, and queueLimit is ${queueLimit}. ` +
        'Await scheduler.ready(place) between submits',
    );
  }

  /** `place` is undefined for the host. */
  #queueLengthAt(place: ContextPlace | undefined): number {
    const { host, placeRuntimes } = this.#core;
    if (!place) return host.unfinished + host.cancelled;
    return placeRuntimes
      .all()
      .reduce((sum, each) => sum + (each.places.includes(place) ? each.queueLength + each.cancelled : 0), 0);
  }

  /** Undefined stands for every place. */
  #roomAt(place: ContextPlace | 'host' | undefined): Room {
    const { host, placeRuntimes } = this.#core;
    const { hostConcurrency, queueLimit } = this.#settings;
    // At most half of `queueLimit`, so that a caller who is admitted can submit more than one task.
    const depthOf = (usual: number) => Math.min(usual, queueLimit / 2);
    const atHost = () => host.unfinished < depthOf(HOST_DEPTH * hostConcurrency);
    if (place === 'host') return atHost;

    return (share) => {
      for (const runtime of placeRuntimes.all()) {
        if (place && !runtime.places.includes(place)) continue;
        const isFull = runtime.queueLength >= share * depthOf(GPU_DEPTH);
        if (isFull || runtime.copyingBytes.total >= GPU_COPY_BYTES) return false;
      }
      return place !== undefined || atHost();
    };
  }
}
