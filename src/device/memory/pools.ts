import type { DataPlace } from '../../../places/data-place.js';
import type { Stats } from '../../support/stats.js';
import type { Station } from '../streams/place-runtime.js';
import type { Block } from './block.js';
import type { Limits } from './limits.js';
import { Pool } from './pool.js';
import { type AllocatorSource, driverSource } from './source.js';

/** One scheduler's pools, one for each data place in use. */
export class Memory {
  readonly limits: Limits;
  /** Data that is closed, and keeps its blocks until earlier tasks have had their turns. */
  pendingCloses = 0;
  /** For a job that has waited in line. It may evict, since by then it is known what the later ones need. */
  isMakingRoom = false;
  readonly #allocator: AllocatorSource | undefined;
  readonly #stats: Stats;
  readonly #pools = new Map<DataPlace, Pool>();
  readonly #returns = new Set<Promise<unknown>>();

  constructor(limits: Limits, allocator: AllocatorSource | undefined, stats: Stats) {
    this.limits = limits;
    this.#allocator = allocator;
    this.#stats = stats;
  }

  get isInAllocator(): boolean {
    return this.#allocator?.isAllocating === true;
  }

  poolAt(place: DataPlace): Pool {
    let pool = this.#pools.get(place);
    if (!pool) {
      const source = (place.kind === 'device' && this.#allocator) || driverSource;
      pool = new Pool(place, this.limits.at(place), source, this.#stats);
      this.#pools.set(place, pool);
    }
    return pool;
  }

  /** A block for a job. While others wait in line for the pool, only the first of them gets one. */
  takeInTurn(pool: Pool, bytes: number, station: Station | undefined): Block {
    if (!this.isMakingRoom) pool.checkNoLine(bytes);
    return pool.take(bytes, station);
  }

  /** Says that released blocks may come back by the time that this resolves. */
  expectReturn(returned: Promise<unknown>): void {
    this.#returns.add(returned);
    returned.then(() => this.#returns.delete(returned));
  }

  get expectsReturns(): boolean {
    return this.#returns.size > 0;
  }

  /** The pools for which a `trim` would end with more memory to be had. */
  trimmable(): Pool[] {
    return [...this.#pools.values()].filter((pool) => this.expectsReturns || pool.canTrim);
  }

  async trim(pools?: readonly Pool[]): Promise<void> {
    if (this.expectsReturns) await Promise.all(this.#returns);
    await Promise.all((pools ?? [...this.#pools.values()]).map((pool) => pool.trim()));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pools.values()].map((pool) => pool.close()));
    this.#pools.clear();
  }
}
