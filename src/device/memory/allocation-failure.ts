import { ExecPlaceError } from '../../../native/errors.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Pool } from './pool.js';
import { sizeClassOf } from './sizes.js';

/** A pool has no block to give just now. A job waits until room has been made; all else reports it. */
export class Shortage extends ExecPlaceError {
  readonly pool: Pool;
  /** Whether it was the driver or the allocator that refused, and not the limit. */
  readonly isRefusal: boolean;
  /** What is known to be had without a trim. */
  readonly headroom: number;
  /** All that the job lacks in this pool, and the accesses that it lacks it for. */
  needed: number;
  accesses: readonly DataAccess[] = [];

  constructor(
    pool: Pool,
    needed: number,
    headroom: number | undefined,
    message: string,
    options?: ErrorOptions,
  ) {
    super('OUT_OF_MEMORY', message, options);
    this.pool = pool;
    this.needed = needed;
    this.isRefusal = headroom === undefined;
    this.headroom = headroom ?? 0;
  }

  describeNeed(accesses: readonly DataAccess[], usual: DataPlace): void {
    const { place } = this.pool;
    const lacking = accesses.filter(
      ({ data, at = usual }) => at === place && data.bytes > 0 && !data.copies[place.index],
    );
    this.needed = [...new Set(lacking.map(({ data }) => data.whole))].reduce(
      (sum, { bytes }) => sum + sizeClassOf(bytes),
      0,
    );
    this.accesses = accesses;
  }
}
