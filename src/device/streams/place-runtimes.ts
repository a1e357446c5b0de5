import { once } from '../../../places/closing.js';
import type { ContextPlace } from '../../../places/context-place.js';
import type { LaneClient } from './lane-client.js';
import { PlaceRuntime } from './place-runtime.js';

type Key = ContextPlace | string;

/**
 * The least share of the hardware queues, for each kind of auxiliary runtime. Interop needs two streams, since its work
 * waits for other places and `chooseStream` never gives such work a group's last stream.
 */
const LEAST_SHARES = { interop: 2, pageable: 1 };

/** The place runtimes of one scheduler. Each lasts until the scheduler or one of its places closes. */
export class PlaceRuntimes {
  readonly #lanes: LaneClient;
  /** By their place, or by a name that holds the ids of their contexts. */
  readonly #entries = new Map<Key, { runtime: PlaceRuntime; close: () => Promise<void> }>();
  #all: readonly PlaceRuntime[] = [];

  constructor(lanes: LaneClient) {
    this.#lanes = lanes;
  }

  at(place: ContextPlace): PlaceRuntime {
    return this.#entries.get(place)?.runtime ?? this.#open(place, [place]);
  }

  /** A further runtime at the place, for work that must not delay the place's own. */
  auxiliary(place: ContextPlace, purpose: keyof typeof LEAST_SHARES): PlaceRuntime {
    const key = `${purpose} ${place.info.id}`;
    return this.#entries.get(key)?.runtime ?? this.#open(key, [place], LEAST_SHARES[purpose]);
  }

  /** The runtime for a graph whose nodes run at these places. */
  spanning(places: ReadonlySet<ContextPlace>): PlaceRuntime {
    const list = [...places];
    if (list.length === 1) return this.at(list[0] as ContextPlace);
    const key = list
      .map(({ info }) => info.id)
      .sort()
      .join();
    return this.#entries.get(key)?.runtime ?? this.#open(key, list);
  }

  all(): readonly PlaceRuntime[] {
    return this.#all;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.values()].map(({ close }) => close()));
  }

  #open(key: Key, places: readonly ContextPlace[], leastShare = 1): PlaceRuntime {
    const runtime = new PlaceRuntime(this.#lanes, places, leastShare);
    const close = once(async () => {
      await runtime.drain();
      runtime.releaseStreams();
      this.#entries.delete(key);
      this.#all = this.#all.filter((other) => other !== runtime);
      for (const { drains } of places) drains.delete(close);
    });
    for (const { drains } of places) drains.add(close);
    this.#entries.set(key, { runtime, close });
    this.#all = [...this.#all, runtime];
    return runtime;
  }
}
