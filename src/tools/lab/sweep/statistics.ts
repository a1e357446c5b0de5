// The latency statistics of a load's requests.
import { type Latencies, rounded } from '../result/result.js';
import type { LoadRecord } from './load.js';

/** The queue counts as growing if latency rises by this fraction of the elapsed time, as at 2% over capacity. */
const LEAST_GROWTH = 0.02;

/** The nearest-rank percentile, so the result is a value that was measured. */
export function percentile(values: readonly number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? 0;
}

export function latenciesOf({ requests, isCutShort }: LoadRecord): Latencies {
  const latenciesMs = requests.map(({ startMs, endMs }) => rounded(endMs - startMs));
  const waitsMs = requests.map(({ startMs, begunMs }) => rounded(begunMs - startMs));
  const spanMs = (requests.at(-1)?.startMs ?? 0) - (requests[0]?.startMs ?? 0);
  return {
    overloaded: isCutShort || isGrowing(latenciesMs, spanMs),
    p50Ms: percentile(latenciesMs, 50),
    p99Ms: percentile(latenciesMs, 99),
    maxMs: percentile(latenciesMs, 100),
    eventLoopP99Ms: percentile(waitsMs, 99),
    latenciesMs,
  };
}

/** Whether the median latency rises from each quarter of the run to the next, which a single stall cannot cause. */
function isGrowing(latenciesMs: readonly number[], spanMs: number): boolean {
  const size = latenciesMs.length / 4;
  const median = (quarter: number) => percentile(latenciesMs.slice(quarter * size, (quarter + 1) * size), 50);
  const leastRise = (LEAST_GROWTH * spanMs) / 4;
  return [1, 2, 3].every((quarter) => median(quarter) - median(quarter - 1) > leastRise);
}
