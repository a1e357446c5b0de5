import type { ContextPlace } from '../../places/context-place.js';
import { once } from '../../places/once.js';
import type { Engine } from './engine.js';
import { Station } from './station.js';

type Until = (condition: () => boolean) => Promise<void>;

/** The stations of one scheduler. Each lasts until its place or the scheduler closes. */
export class Stations {
  readonly #engine: Engine;
  readonly #until: Until;
  readonly #entries = new Map<ContextPlace, { station: Station; close: () => Promise<void> }>();

  constructor(engine: Engine, until: Until) {
    this.#engine = engine;
    this.#until = until;
  }

  at(place: ContextPlace): Station {
    return this.#entries.get(place)?.station ?? this.#open(place);
  }

  all(): Station[] {
    return [...this.#entries.values()].map(({ station }) => station);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.values()].map(({ close }) => close()));
  }

  #open(place: ContextPlace): Station {
    const station = new Station(this.#engine, place);
    const close = once(async () => {
      await this.#until(() => station.pending === 0);
      await this.#engine.unbind(station);
      place.streams.endLeases(station);
      this.#entries.delete(place);
      place.drains.delete(close);
    });
    place.drains.add(close);
    this.#entries.set(place, { station, close });
    return station;
  }
}
