import { Queue } from '../../support/queue.js';

/** In milliseconds, as `performance.now()` counts them. */
export interface Interval {
  readonly start: number;
  readonly end: number;
}

/** Gets undefined if the operation failed or was skipped, or the driver could not time it. It must not throw. */
export type Timer = (interval: Interval | undefined) => void;

/** The zero of `performance.now()` on the steady clock that lanes read. A sample can only be late, so the least is best. */
const CLOCK_OFFSET = Math.min(
  ...Array.from({ length: 8 }, () => -performance.now() + Number(process.hrtime.bigint()) / 1e6),
);

/** The callbacks that wait for the GPU times of one stream's operations. */
export class Timers {
  readonly #waiting = new Queue<{ position: number; timer: Timer }>();
  /** Times that have arrived ahead of their operation's completion. */
  readonly #measured = new Queue<{ position: number; interval: Interval }>();

  /** Positions must not decrease from one call to the next. */
  add(position: number, timer: Timer): void {
    this.#waiting.push({ position, timer });
  }

  isDue(completed: number): boolean {
    return (this.#waiting.first?.position ?? Infinity) <= completed;
  }

  /** `samples` has a position, a start and an end for each operation that the lane has measured since the last call. */
  deliver(completed: number, samples: Float64Array, hasFailed: (position: number) => boolean): void {
    const measured = this.#measured;
    for (let i = 0; i < samples.length; i += 3) {
      const interval = {
        start: (samples[i + 1] as number) - CLOCK_OFFSET,
        end: (samples[i + 2] as number) - CLOCK_OFFSET,
      };
      measured.push({ position: samples[i] as number, interval });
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
