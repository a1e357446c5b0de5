// What has been measured in one layout, and what that predicts at another load. All times are in milliseconds.
import { isSimilar, type Load } from './arrivals.js';

/** How many of the latest service times are kept. */
const HISTORY = 1000;
/** The first requests in a layout create its streams, and may capture a body. */
const COLD_REQUESTS = 3;
/** This many service times can show that a layout misses the target. It takes more to show that it meets it. */
const LEAST_REQUESTS = 3;
export const TRIAL_REQUESTS = 12;
/** A throughput counts once it has been measured for this long. */
const TRIAL_MS = 400;
/** A trial ends after this long even if too few requests have come. */
const LONGEST_TRIAL_MS = 2000;
/** The time constant of a throughput's moving average. */
const AVERAGING_MS = 5000;

/** The bulk tasks that were finished in some time, at about one load. */
interface Throughput {
  readonly load: Load;
  tasks: number;
  ms: number;
}

export class LayoutModel {
  /** How long each of the latest requests took, without its wait for earlier ones. */
  #serviceTimes: number[] = [];
  #throughputs: Throughput[] = [];
  #coldRequests = COLD_REQUESTS;

  addServiceTime(ms: number): void {
    if (this.#coldRequests > 0) this.#coldRequests--;
    else if (this.#serviceTimes.push(ms) > HISTORY) this.#serviceTimes.shift();
  }

  addBulkWork(tasks: number, ms: number, load: Load): void {
    let throughput = this.#throughputAt(load);
    if (!throughput) {
      throughput = { load, tasks: 0, ms: 0 };
      this.#throughputs = [...this.#throughputs.filter(isReliable), throughput];
    }
    const kept = Math.min(1, AVERAGING_MS / (throughput.ms + ms));
    throughput.tasks = kept * (throughput.tasks + tasks);
    throughput.ms = kept * (throughput.ms + ms);
  }

  forget(): void {
    this.#serviceTimes = [];
    this.#throughputs = [];
  }

  get hasEnoughRequests(): boolean {
    return this.#serviceTimes.length >= TRIAL_REQUESTS;
  }

  isMeasuredAt(load: Load): boolean {
    return (this.#throughputAt(load)?.ms ?? 0) >= (this.hasEnoughRequests ? TRIAL_MS : LONGEST_TRIAL_MS);
  }

  /**
   * Bulk tasks a millisecond. If that was not measured at this load, it gives an upper bound: more requests
   * never leave more for the bulk work.
   */
  predictThroughput(load: Load): number {
    const measured = this.#throughputAt(load);
    if (measured && isReliable(measured)) return measured.tasks / measured.ms;
    const lighter = this.#throughputs.filter((each) => isReliable(each) && each.load.rate < load.rate);
    return Math.min(...lighter.map(({ tasks, ms }) => tasks / ms));
  }

  /**
   * The p99 that these arrivals would have had in this layout, by Lindley's recursion for a queue with one server. The
   * latest arrival gets the latest service time, so for the layout in use this gives the latencies that were measured.
   */
  predictP99(arrivals: readonly number[]): number | undefined {
    const times = this.#serviceTimes;
    if (times.length < LEAST_REQUESTS) return undefined;
    // Few service times are each used many times, so one pause of the event loop would count as many.
    const cap = largest(times, 2);
    const offset = times.length - (arrivals.length % times.length);
    let end = -Infinity;
    const latencies = arrivals.map((arrival, index) => {
      end = Math.max(end, arrival) + Math.min(times[(index + offset) % times.length] as number, cap);
      return end - arrival;
    });
    // With few arrivals, or none, the service times say more.
    return Math.max(p99Of(latencies), Math.min(p99Of(times), cap));
  }

  #throughputAt(load: Load): Throughput | undefined {
    return this.#throughputs.find((each) => isSimilar(each.load.rate, load.rate));
  }
}

const isReliable = ({ ms }: Throughput): boolean => ms >= TRIAL_MS;

const p99Of = (values: readonly number[]): number => largest(values, 1 + Math.floor(values.length / 100));

/** The `rank`th largest of values that are not negative. Sorting them all would delay the next request. */
function largest(values: readonly number[], rank: number): number {
  const ascending = new Float64Array(rank);
  for (const value of values) {
    if (value <= (ascending[0] as number)) continue;
    let at = 0;
    for (; at + 1 < rank && (ascending[at + 1] as number) < value; at++)
      ascending[at] = ascending[at + 1] as number;
    ascending[at] = value;
  }
  return ascending[0] as number;
}
