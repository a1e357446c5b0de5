// Sends a client's requests as they arrive, whether or not earlier ones are answered, and times them.
import { percentile } from '../../examples/percentile.js';
import { type ArrivalPlan, type Arrivals, clockMs } from '../../src/tools/lab/arrivals.js';
import { type Interval, idleShareOf } from '../harness/intervals.js';
import type { Job } from '../harness/protocol.js';
import type { BulkJob } from './bulk-job.js';
import type { Client } from './client.js';

/** A warm-up sends this many at once, so that the pools have memory for requests that overlap. */
const BURST = 4;

/** What was measured from the start of some arrivals until the last of them. */
export interface Served {
  /** For each request, from its arrival until its answer. */
  readonly seconds: number[];
  readonly spanSeconds: number;
  readonly idleShare: number;
  readonly bulkRate: number | undefined;
}

async function answer(client: Client, startMs: number): Promise<Interval> {
  const scope = await client.request();
  const endMs = clockMs();
  await scope.close();
  return { startMs, endMs };
}

const secondsOf = ({ startMs, endMs }: Interval): number => (endMs - startMs) / 1e3;

/** Gives each request's seconds. */
export async function warmUp(client: Client, count: number): Promise<number[]> {
  const requests: Interval[] = [];
  while (requests.length < count) {
    const length = Math.min(BURST, count - requests.length);
    requests.push(...(await Promise.all(Array.from({ length }, () => answer(client, clockMs())))));
  }
  return requests.map(secondsOf);
}

/** Resolves at the last arrival, so that more arrivals can follow with no pause. `served` waits for the answers. */
export async function serve(
  client: Client,
  bulk: Pick<BulkJob, 'startTiming'> | undefined,
  arrivals: Arrivals,
  plan: ArrivalPlan,
): Promise<{ served: Promise<Served> }> {
  const answers: Promise<Interval>[] = [];
  const [startMs, rateSoFar] = [clockMs(), bulk?.startTiming()];
  await arrivals.run(plan, (stamp) => answers.push(answer(client, clockMs(stamp))));
  const [span, bulkRate] = [{ startMs, endMs: clockMs() }, rateSoFar?.()];
  return {
    served: Promise.all(answers).then((requests) => ({
      seconds: requests.map(secondsOf),
      spanSeconds: secondsOf(span),
      idleShare: idleShareOf(requests, span),
      bulkRate,
    })),
  };
}

export function describeServed({ seconds, idleShare, bulkRate }: Served): string {
  const latencies = [50, 99].map((rank) => `p${rank} ${(1e3 * percentile(seconds, rank)).toFixed(3)} ms`);
  const bulk = bulkRate === undefined ? [] : [`bulk ${bulkRate.toFixed(1)}/s`];
  return [`${seconds.length} requests`, ...latencies, ...bulk, `idle share ${idleShare.toFixed(3)}`].join(
    ', ',
  );
}

/** The rows take minutes, so each is shown at once, and before its results are checked. */
export function printRow({ contender, name }: Job, figures: string): void {
  // Times on the simulator say nothing about a GPU.
  if (process.env.EXECPLACE_DRIVER === 'simulator') return;
  console.error(`Measured ${contender} on ${name}: ${figures}`);
}
