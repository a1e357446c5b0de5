// The load of urgent requests. All times are in milliseconds, and come from the caller.

/** How many of the latest arrivals are kept. With fewer, the p99 of a busy queue varies enough to cause needless moves. */
const HISTORY = 4000;

/** A large change of load shows in the short window, and a small one in the long. */
const WINDOWS_MS = [500, 4000];
/** A difference of this many standard deviations is not put down to chance, though it is tested ten times a second. */
const SIGNIFICANT = 6.5;
const SIMILAR_RATIO = 1.4;
/** Added to both of two rates that are compared, since a few requests a second cost the bulk work next to nothing. */
const NEGLIGIBLE_RATE = 0.01;

/** A rate is refined until it rests on this many requests. */
const SETTLED_REQUESTS = 300;

/** One period of steady load. What was measured in it keeps this object, and so gets later estimates of the rate. */
export interface Load {
  /** In requests a millisecond. */
  rate: number;
}

/** Whether a throughput that was measured at one rate of requests holds at the other. */
export function isSimilar(rate: number, other: number): boolean {
  return Math.max(rate, other) + NEGLIGIBLE_RATE < SIMILAR_RATIO * (Math.min(rate, other) + NEGLIGIBLE_RATE);
}

/** When the latest requests came, back to the last change of load. */
export class Arrivals {
  /** In the order in which the requests ended. */
  times: number[] = [];
  load: Load = { rate: 0 };
  /** The start of the period that `times` covers. */
  #since: number;

  constructor(now: number) {
    this.#since = now;
  }

  add(time: number): void {
    if (this.times.push(time) > HISTORY) this.#since = this.times.shift() as number;
  }

  /** Brings `load` up to date, and gives whether it is a new one. After a sudden change it drops the earlier requests. */
  update(now: number): boolean {
    const window = WINDOWS_MS.find((length) => this.#differsInLast(length, now));
    if (window !== undefined) {
      // A change is usually detected before it has filled the window.
      this.#since = now - window / 4;
      this.times = this.times.filter((time) => time >= this.#since);
    }
    const rate = this.times.length / Math.max(now - this.#since, 1);
    const isSettled = this.times.length >= SETTLED_REQUESTS;
    const hasChanged = window !== undefined || (isSettled && !isSimilar(rate, this.load.rate));
    if (hasChanged) this.load = { rate };
    else if (!isSettled) this.load.rate = rate;
    return hasChanged;
  }

  #differsInLast(window: number, now: number): boolean {
    const start = now - window;
    if (start <= this.#since) return false;
    let recent = 0;
    for (const time of this.times) if (time >= start) recent++;
    const before = start - this.#since;
    const [rate, earlierRate] = [recent / window, (this.times.length - recent) / before];
    // The square root of a Poisson count has a variance of 1/4, whatever its mean.
    const deviation = Math.sqrt(1 / window + 1 / before) / 2;
    const distance = Math.abs(Math.sqrt(rate) - Math.sqrt(earlierRate));
    return distance > SIGNIFICANT * deviation && !isSimilar(rate, earlierRate);
  }
}
