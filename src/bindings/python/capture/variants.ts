// The policy for which regions a captured graph uses in place. There are no driver calls here.
//
// A graph holds addresses. One that works on staging memory serves any data, at the price of copies. One that works on the
// data itself serves only that data, for as long as the data stays where it is.
import type { DataPlace } from '../../../../places/data-place.js';
import { wholeInstanceFor } from '../../../core/data/accesses.js';
import type { Instance } from '../../../core/data/instance.js';
import type { LogicalData } from '../../../core/data/logical-data.js';
import type { Region } from './regions.js';

/** Copying less than this takes about as long as starting a copy does. */
const LEAST_IN_PLACE_BYTES = 2 ** 20;

/** A capture may have one more, in which all regions are staged. */
const MOST_VARIANTS = 4;

/** At first, data counts as long-lived once this many tasks have used it. */
const LEAST_USES = 2;

/** A variant whose data is gone after fewer launches than this was not worth capturing. */
const WORTHWHILE_LAUNCHES = 16;

/** Where a large region has been seen. */
class Location {
  readonly whole: LogicalData;
  readonly instance: Instance;
  uses = 0;
  /** That of the last job that was counted, since a job may be planned several times. */
  serial = 0;
  isLongLived = false;

  constructor(whole: LogicalData, instance: Instance) {
    this.whole = whole;
    this.instance = instance;
  }
}

/** For each region, its location if it is used in place, and undefined if it is staged. */
export type Binding = readonly (Location | undefined)[];

/** Whether none of its data has been evicted or freed. */
export function isCurrent(binding: Binding): boolean {
  return binding.every(
    (each) => !each || each.whole.coherence.instanceAt(each.instance.place) === each.instance,
  );
}

/** One of a capture's graphs. */
export interface Variant<Graph> {
  readonly binding: Binding;
  readonly graph: Graph;
  launches: number;
}

export class Variants<Graph> {
  all: Variant<Graph>[] = [];
  readonly #usual: DataPlace;
  readonly #onDropped: (graph: Graph) => void;
  /** By instance and offset. */
  readonly #locations = new WeakMap<Instance, Map<number, Location>>();
  #leastUses = LEAST_USES;

  constructor(usual: DataPlace, onDropped: (graph: Graph) => void) {
    this.#usual = usual;
    this.#onDropped = onDropped;
  }

  /** Counts a job's use of the regions, and gives the binding that suits it best. With `isAhead`, one use is enough. */
  observe(regions: readonly Region[], serial: number, isAhead: boolean): Binding {
    return regions.map((region) => {
      const location = mayStayInPlace(region) ? this.#locate(region) : undefined;
      if (!location) return undefined;
      if (location.serial !== serial) location.uses++;
      location.serial = serial;
      location.isLongLived ||= isAhead || location.uses >= this.#leastUses;
      return location.isLongLived ? location : undefined;
    });
  }

  #locate({ accesses: [access], start }: Region): Location | undefined {
    const instance = wholeInstanceFor(access, this.#usual);
    if (!instance) return undefined;
    const byOffset = this.#locations.get(instance) ?? new Map<number, Location>();
    const location = byOffset.get(start) ?? new Location(access.data.whole, instance);
    this.#locations.set(instance, byOffset.set(start, location));
    return location;
  }

  /** Gives the variant to launch for that binding, or else the binding to capture first. */
  choose(wanted: Binding): Variant<Graph> | Binding {
    const exact = this.all.find(({ binding }) => binding.every((each, index) => each === wanted[index]));
    if (exact) return exact;
    this.#dropOutdated();
    if (this.all.length < MOST_VARIANTS) return wanted;
    const usable = this.all.filter(({ binding }) => binding.every((each, i) => !each || each === wanted[i]));
    const countStaged = ({ binding }: Variant<Graph>) => binding.filter((each) => !each).length;
    return usable.sort((a, b) => countStaged(a) - countStaged(b))[0] ?? wanted.map(() => undefined);
  }

  #dropOutdated(): void {
    const outdated = this.all.filter(({ binding }) => !isCurrent(binding));
    this.all = this.all.filter((variant) => !outdated.includes(variant));
    for (const { graph, launches } of outdated) {
      this.#leastUses = launches < WORTHWHILE_LAUNCHES ? 2 * this.#leastUses : LEAST_USES;
      this.#onDropped(graph);
    }
  }
}

/**
 * A scope's data ends with its request, however often that request uses it. Host memory may be out of the GPU's reach during
 * a capture, since only a lane pins it.
 */
export function mayStayInPlace({ accesses: [{ data, at }], start, end }: Region): boolean {
  return end - start >= LEAST_IN_PLACE_BYTES && data.whole.scope === undefined && at?.kind !== 'host';
}
