// Both roles at once: bulk items back to back, and urgent requests as they arrive.
import { setImmediate } from 'node:timers/promises';
import { type ArrivalPlan, type Arrivals, clockMs } from '../arrivals.js';
import type { Interval, Role } from '../result/result.js';

/** One call of each role's function. */
export type Tenants = Readonly<Record<Role, () => Promise<void>>>;

/** It starts at its arrival, and the event loop gets to it at `begunMs`. */
export interface Request extends Interval {
  readonly begunMs: number;
}

/** All times are by `clockMs`. */
export interface LoadRecord {
  /** In the order of arrival. */
  readonly requests: readonly Request[];
  readonly itemsPerSecond: number;
  /** Whether arrivals were stopped because too many were unanswered. */
  readonly isCutShort: boolean;
}

/** So that the GPU has the next item while JavaScript sees to the last. */
const ITEMS_IN_FLIGHT = 2;

/** Unanswered requests hold memory, and must all be waited for. */
const BACKLOG = { seconds: 0.5, least: 64, most: 4096 };

export async function applyLoad(
  tenants: Tenants,
  arrivals: Arrivals,
  plan: ArrivalPlan,
): Promise<LoadRecord> {
  const startMs = clockMs();
  let endMs = Infinity;
  let items = 0;

  async function keepBusy(): Promise<void> {
    for (let from = clockMs(); from < endMs; from = clockMs()) {
      await tenants.bulk();
      const to = clockMs();
      // One that outlasts the last request counts in part.
      items += to <= endMs ? 1 : (endMs - from) / (to - from);
      // An item that waits for nothing would otherwise never let an arrival in.
      await setImmediate();
    }
  }

  const serving = serve(tenants.urgent, arrivals, plan).finally(() => {
    endMs = clockMs();
  });
  const [served] = await Promise.all([serving, ...Array.from({ length: ITEMS_IN_FLIGHT }, keepBusy)]);
  return { ...served, itemsPerSecond: (items * 1000) / (endMs - startMs) };
}

async function serve(urgent: Tenants['urgent'], arrivals: Arrivals, plan: ArrivalPlan) {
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
