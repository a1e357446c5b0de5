import { DataPlace } from '../../../places/data-place.js';
import type { DeviceStats, Stats } from '../../support/stats.js';
import type { Limits } from './limits.js';
import { Pool } from './pool.js';
import { type AllocatorSource, driverSource } from './source.js';

/** One scheduler's memory pools, one for each data place in use. */
export class MemoryPools {
  readonly limits: Limits;
  readonly #allocator: AllocatorSource | undefined;
  readonly #stats: Stats;
  readonly #pools = new Map<DataPlace, Pool>();
  readonly #returns = new Set<Promise<unknown>>();

  constructor(limits: Limits, allocator: AllocatorSource | undefined, stats: Stats) {
    this.limits = limits;
    this.#allocator = allocator;
    this.#stats = stats;
  }

  /** Whether the user's allocator is running, and so a job is half planned. */
  get isInAllocator(): boolean {
    return this.#allocator?.isAllocating === true;
  }

  /** Whether over half of the host's limit is in use. No block is lent to another thread then: a `set` cannot wait for it. */
  get isHostShort(): boolean {
    return 2 * this.poolAt(DataPlace.host()).heldBytes > this.limits.onHost;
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

  deviceStats(): DeviceStats[] {
    return [...this.#pools.values()]
      .flatMap(({ place: { device }, heldBytes, liveBytes, limit }) =>
        device === undefined ? [] : { device, heldBytes, liveBytes, limitBytes: limit.bytes },
      )
      .sort((a, b) => a.device - b.device);
  }

  /** Notes that Python has been asked to end a claim, so a released block may be back when the promise resolves. */
  expectReturn(returned: Promise<unknown>): void {
    this.#returns.add(returned);
    returned.then(() => this.#returns.delete(returned));
  }

  get expectsReturns(): boolean {
    return this.#returns.size > 0;
  }

  /** The pools that could allocate more after a `trim`. */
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
