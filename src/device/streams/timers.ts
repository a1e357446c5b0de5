import { Queue } from '../../support/queue.js';

/** In milliseconds, as `performance.now()` counts them. */
export interface Interval {
  readonly start: number;
  readonly end: number;
}

/** Gets undefined if the operation failed or was skipped, or the driver could not time it. It must not throw. */
export type Timer = (interval: Interval | undefined) => void;

/** Where `performance.now()` starts on the steady clock that lanes read. Each try errs upwards, by its own delay. */
const ORIGIN = Math.min(
  ...Array.from({ length: 8 }, () => -performance.now() + Number(process.hrtime.bigint()) / 1e6),
);

/** Those who wait for the times of one track's operations. */
export class Timers {
  readonly #waiting = new Queue<{ position: number; timer: Timer }>();
  /** A lane may have measured further than it has reported progress. */
  readonly #measured = new Queue<{ position: number; interval: Interval }>();

  /** Positions must not go back. */
  add(position: number, timer: Timer): void {
    this.#waiting.push({ position, timer });
  }

  isDue(completed: number): boolean {
    return (this.#waiting.first?.position ?? Infinity) <= completed;
  }

  /** `news` has a position, a start and an end for each operation that the lane has measured since the last call. */
  deliver(completed: number, news: Float64Array, hasFailed: (position: number) => boolean): void {
    const measured = this.#measured;
    for (let i = 0; i < news.length; i += 3) {
      const interval = { start: (news[i + 1] as number) - ORIGIN, end: (news[i + 2] as number) - ORIGIN };
      measured.push({ position: news[i] as number, interval });
    }
    for (let next = this.#waiting.first; next && next.position <= completed; next = this.#waiting.first) {
      const { position, timer } = next;
      this.#waiting.shift();
      while (measured.first && measured.first.position < position) measured.shift();
      timer(
        measured.first?.position === position && !hasFailed(position) ? measured.first.interval : undefined,
      );
    }
  }
}
