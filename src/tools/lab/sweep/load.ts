// Runs both roles at once: bulk items back to back, and urgent requests as they arrive.
import { setImmediate } from 'node:timers/promises';
import { type ArrivalPlan, type Arrivals, clockMs } from '../arrivals.js';
import type { Interval, Role } from '../result/result.js';

/** For each role, a function that makes one call of the workload and waits for its tasks. */
export type RoleCalls = Readonly<Record<Role, () => Promise<void>>>;

/** An urgent request. `startMs` is its arrival, and `begunMs` is when the event loop got to it. */
export interface Request extends Interval {
  readonly begunMs: number;
}

/** What one run of the load measured. All times come from `clockMs`. */
export interface LoadRecord {
  /** In the order of arrival. */
  readonly requests: readonly Request[];
  readonly itemsPerSecond: number;
  /** Whether arrivals were stopped because too many were unanswered. */
  readonly isCutShort: boolean;
}

/** Two bulk items overlap, so that the GPU has the next one while JavaScript handles the one that finished. */
const ITEMS_IN_FLIGHT = 2;

/** The limit on unanswered requests, in seconds of arrivals. They hold memory, and must all be waited for. */
const BACKLOG = { seconds: 0.5, least: 64, most: 4096 };

export async function applyLoad(
  calls: RoleCalls,
  arrivals: Arrivals,
  plan: ArrivalPlan,
): Promise<LoadRecord> {
  const startMs = clockMs();
  let endMs = Infinity;
  let items = 0;

  async function keepBusy(): Promise<void> {
    for (let from = clockMs(); from < endMs; from = clockMs()) {
      await calls.bulk();
      const to = clockMs();
      // An item that ends after the last request counts in part.
      items += to <= endMs ? 1 : (endMs - from) / (to - from);
      // Yield to the event loop, or items that wait for nothing would keep the arrivals out.
      await setImmediate();
    }
  }

  const serving = serve(calls.urgent, arrivals, plan).finally(() => {
    endMs = clockMs();
  });
  const [served] = await Promise.all([serving, ...Array.from({ length: ITEMS_IN_FLIGHT }, keepBusy)]);
  return { ...served, itemsPerSecond: (items * 1000) / (endMs - startMs) };
}

async function serve(urgent: RoleCalls['urgent'], arrivals: Arrivals, plan: ArrivalPlan) {
  const limit = Math.min(Math.max(plan.perSecond * BACKLOG.seconds, BACKLOG.least), BACKLOG.most);
  const answers: Promise<Request>[] = [];
  let answered = 0;

  await arrivals.run(plan, (stamp) => {
    if (answers.length - answered >= limit) return arrivals.stop();
    const begunMs = clockMs();
    const answer = urgent().then(() => {
      answered++;
      return { startMs: clockMs(stamp), begunMs, endMs: clockMs() };
    });
    answer.catch(() => arrivals.stop());
    answers.push(answer);
  });
  return { requests: await Promise.all(answers), isCutShort: answers.length < plan.count };
}
