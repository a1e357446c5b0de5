import { ExecPlaceError } from '../../../native/errors.js';

/** A pool has no block to give just now. A job then waits until room has been made; other callers report the error. */
export class AllocationFailure extends ExecPlaceError {
  /** Whether the driver or the user's allocator refused, as opposed to the scheduler's own limit. */
  readonly isRefusal: boolean;
  /** How many more bytes the pool is known to be able to allocate. */
  readonly headroom: number;

  constructor(headroom: number | undefined, message: string, options?: ErrorOptions) {
    super('OUT_OF_MEMORY', message, options);
    this.isRefusal = headroom === undefined;
    this.headroom = headroom ?? 0;
  }
}
