/** What an estimate needs to know of a place. */
export interface Sized {
  readonly smCount: number;
}

/** In milliseconds, like all times here. */
export interface Estimate {
  /** How long the task has occupied its stream lately. That grows when it shares the SMs with the place's other streams. */
  readonly usual: number;
  /** About what it takes with the SMs to itself. */
  readonly least: number;
}

/** For a task that has run nowhere yet, on 100 SMs. */
const FIRST_GUESS_MS = 1;

/** No task costs less than its launch. */
const SHORTEST_MS = 0.005;

const WEIGHT_OF_LATEST = 1 / 4;

/** `least` rises by this factor with each measurement, so that one lucky run is forgotten in time. */
const RISE_OF_LEAST = 1.001;

/** After this many measurements elsewhere, a place's own no longer counts. One slow spell must not bar it for ever. */
const STALE_AFTER = 256;

/** How long the tasks of one kind take at each place. */
export class PerfModel {
  readonly #measured = new WeakMap<Sized, Estimate & { readonly count: number }>();
  #count = 0;

  record(place: Sized, milliseconds: number): void {
    const time = Math.max(milliseconds, SHORTEST_MS);
    const { usual, least } = this.measuredAt(place) ?? { usual: time, least: time };
    this.#measured.set(place, {
      usual: usual + WEIGHT_OF_LATEST * (time - usual),
      least: Math.min(time, least * RISE_OF_LEAST),
      count: ++this.#count,
    });
  }

  measuredAt(place: Sized): Estimate | undefined {
    const entry = this.#measured.get(place);
    return entry && this.#count - entry.count < STALE_AFTER ? entry : undefined;
  }

  /**
   * Without a measurement, the task is taken to scale with the SMs. But an idle place counts as no slower
   * than a larger one, so that it gets one task and is measured.
   */
  at(place: Sized, among: readonly Sized[], isIdle: boolean): Estimate {
    const measured = this.measuredAt(place);
    if (measured) return measured;
    let time = Infinity;
    for (const other of among) {
      const ratio = other.smCount / place.smCount;
      time = Math.min(
        time,
        (this.measuredAt(other)?.usual ?? Infinity) * (isIdle ? Math.min(ratio, 1) : ratio),
      );
    }
    if (time === Infinity) time = (FIRST_GUESS_MS * 100) / place.smCount;
    return { usual: time, least: time };
  }

  /** From 0 for a task that is as fast at all these places, to 1 for one whose speed follows their SMs. */
  scaling(among: readonly Sized[]): number {
    const smallest = among.reduce((a, b) => (b.smCount < a.smCount ? b : a));
    const largest = among.reduce((a, b) => (b.smCount > a.smCount ? b : a));
    if (smallest === largest) return 0;
    const gain = this.at(smallest, among, false).least / this.at(largest, among, false).least;
    return Math.min(Math.max((gain - 1) / (largest.smCount / smallest.smCount - 1), 0), 1);
  }
}
