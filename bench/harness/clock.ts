import { readFileSync } from 'node:fs';
import { performance } from 'node:perf_hooks';
import { setImmediate, setTimeout } from 'node:timers/promises';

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

/** Starts with the nanoseconds for which the main thread, and no other, has been on a CPU. */
export const SCHEDSTAT = `/proc/self/task/${process.pid}/schedstat`;

async function cpuSeconds(): Promise<number> {
  // The kernel updates the count only at a tick, or when the thread sleeps.
  await setTimeout(2);
  return Number.parseInt(readFileSync(SCHEDSTAT, 'utf8'), 10) / 1e9;
}

/** `time`, but the thread is busy only while it is on a CPU, so other threads and processes do not count. */
export async function timeOnCpu(work: () => Promise<unknown>): Promise<Timing> {
  const before = await cpuSeconds();
  const { seconds } = await time(work);
  return { seconds, busySeconds: (await cpuSeconds()) - before };
}
