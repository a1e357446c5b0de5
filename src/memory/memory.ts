import type { DataPlace } from '../../places/data-place.js';
import type { Station } from '../issue/station.js';
import type { Stats } from '../stats.js';
import type { Block } from './block.js';
import { Pool } from './pool.js';

/** One scheduler's pools, one for each data place in use. */
export class Memory {
  /** Data that is closed, and keeps its blocks until earlier tasks have had their turns. */
  pendingCloses = 0;
  readonly #deviceLimit: number;
  readonly #stats: Stats;
  readonly #pools = new Map<DataPlace, Pool>();
  readonly #trims = new Set<Promise<unknown>>();

  constructor(deviceLimit: number, stats: Stats) {
    this.#deviceLimit = deviceLimit;
    this.#stats = stats;
  }

  /** `station` is where the block will be used first. */
  take(place: DataPlace, bytes: number, station: Station | undefined): Block {
    let pool = this.#pools.get(place);
    if (!pool) {
      pool = new Pool(place, place.kind === 'device' ? this.#deviceLimit : Infinity, this.#stats);
      this.#pools.set(place, pool);
    }
    return pool.take(bytes, station);
  }

  /** Whether `trim` would end with more memory to be had. */
  get canTrim(): boolean {
    return this.#trims.size > 0 || [...this.#pools.values()].some((pool) => pool.hasUnusedSlab);
  }

  /** Also waits for the trims under way. */
  async trim(): Promise<void> {
    const trim = Promise.all([...this.#pools.values()].map((pool) => pool.trim()));
    this.#trims.add(trim);
    try {
      await Promise.all(this.#trims);
    } finally {
      this.#trims.delete(trim);
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#trims, ...[...this.#pools.values()].map((pool) => pool.close())]);
    this.#pools.clear();
  }
}
