import { performance } from 'node:perf_hooks';
import { setImmediate } from 'node:timers/promises';

export interface Timing {
  readonly seconds: number;
  /** All but the time that the event loop slept: the work itself, its callbacks, and garbage collection. */
  readonly busySeconds: number;
}

export async function time(work: () => Promise<unknown>): Promise<Timing> {
  // Utilization reads zero until the event loop has started, and earlier callbacks must not be counted.
  await setImmediate();
  const before = performance.eventLoopUtilization();
  const start = performance.now();
  await work();
  const seconds = (performance.now() - start) / 1e3;
  return { seconds, busySeconds: performance.eventLoopUtilization(before).active / 1e3 };
}
