import type { Tally } from '../../core/job.js';
import type { Station } from '../../device/streams/place-runtime.js';

/**
 * Counts one task at every station that may get it, until one does. So each place's backpressure and `queueLimit` see
 * it, and none of the places finishes closing while it may still be needed.
 */
export class SharedTally implements Tally {
  /** Unused: the stations have their own. */
  allowance = 0;
  #stations: readonly Station[];
  #undecided = 0;
  #cancelled = 0;

  constructor(stations: readonly Station[]) {
    this.#stations = stations;
  }

  get undecided(): number {
    return this.#undecided;
  }

  set undecided(count: number) {
    for (const station of this.#stations) station.undecided += count - this.#undecided;
    this.#undecided = count;
  }

  get cancelled(): number {
    return this.#cancelled;
  }

  set cancelled(count: number) {
    for (const station of this.#stations) station.cancelled += count - this.#cancelled;
    this.#cancelled = count;
  }

  /** For a task that is not cancelled. */
  narrowTo(station: Station): void {
    const { undecided } = this;
    this.undecided = 0;
    this.#stations = [station];
    this.undecided = undecided;
  }
}
