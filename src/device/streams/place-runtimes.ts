import { once } from '../../../places/closing.js';
import type { ContextPlace } from '../../../places/context-place.js';
import type { Engine } from './lane-client.js';
import { Station } from './place-runtime.js';

type Key = ContextPlace | string;
type Until = (condition: () => boolean) => Promise<void>;

/** A lone stream never waits for another place, and the border is there to do just that. */
const LEAST_SHARES = { border: 2, pageable: 1 };

/** The stations of one scheduler. Each lasts until one of its places closes, or the scheduler. */
export class Stations {
  readonly #engine: Engine;
  readonly #until: Until;
  /** By their place, or by a name with the ids of their contexts. */
  readonly #entries = new Map<Key, { station: Station; close: () => Promise<void> }>();
  #all: readonly Station[] = [];

  constructor(engine: Engine, until: Until) {
    this.#engine = engine;
    this.#until = until;
  }

  at(place: ContextPlace): Station {
    return this.#entries.get(place)?.station ?? this.#open(place, [place]);
  }

  /** A further station at the place, for work that must not hold up the place's own. */
  aside(place: ContextPlace, purpose: keyof typeof LEAST_SHARES): Station {
    const key = `${purpose} ${place.info.id}`;
    return this.#entries.get(key)?.station ?? this.#open(key, [place], LEAST_SHARES[purpose]);
  }

  spanning(places: ReadonlySet<ContextPlace>): Station {
    const list = [...places];
    if (list.length === 1) return this.at(list[0] as ContextPlace);
    const key = list
      .map(({ info }) => info.id)
      .sort()
      .join();
    return this.#entries.get(key)?.station ?? this.#open(key, list);
  }

  all(): readonly Station[] {
    return this.#all;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.values()].map(({ close }) => close()));
  }

  #open(key: Key, places: readonly ContextPlace[], leastShare = 1): Station {
    const station = new Station(this.#engine, places, leastShare);
    const close = once(async () => {
      await this.#until(() => station.pending === 0);
      await Promise.all([...station.residents].map((resident) => resident.close()));
      await this.#engine.unbind(station);
      station.leave();
      this.#entries.delete(key);
      this.#all = this.#all.filter((other) => other !== station);
      for (const { drains } of places) drains.delete(close);
    });
    for (const { drains } of places) drains.add(close);
    this.#entries.set(key, { station, close });
    this.#all = [...this.#all, station];
    return station;
  }
}
