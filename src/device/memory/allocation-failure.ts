import { ExecPlaceError } from '../../../native/errors.js';

/**
 * A pool has no block to give just now. That is routine for data that is larger than the device, so this is thrown with no
 * `Error` and its stack trace. One is made only if no room can be made.
 */
export class AllocationFailure {
  message: string;
  /** Whether the driver or the user's allocator refused, as opposed to the scheduler's own limit. */
  readonly isRefusal: boolean;
  /** How many more bytes the pool is known to be able to allocate. */
  readonly headroom: number;
  readonly #options: ErrorOptions | undefined;

  constructor(headroom: number | undefined, message: string, options?: ErrorOptions) {
    this.message = message;
    this.isRefusal = headroom === undefined;
    this.headroom = headroom ?? 0;
    this.#options = options;
  }

  toError(): ExecPlaceError {
    return new ExecPlaceError('OUT_OF_MEMORY', this.message, this.#options);
  }
}
