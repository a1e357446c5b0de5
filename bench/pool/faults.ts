// How soon a pool serves again after a kernel's fault, and after a kernel that never ends.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExecPlaceError } from 'execplace';
import { ProcessPool } from 'execplace/pool';
import { grouped, table } from '../report/markdown.js';
import { type Doubled, ENDLESS, ILLEGAL_ADDRESS } from './kernel-job.js';

const ITEMS = 1000;
const TIMEOUT_MS = 500;

/** Items arrive in bursts, so that innocent ones are in flight on both sides of a guilty one. */
const BURST = 4;
const BURST_INTERVAL_MS = 40;

/** They are 6 s apart, so that a new spare is ready by the second. */
const GUILTY = [
  { index: 101, item: ILLEGAL_ADDRESS, code: 'DEVICE_FAULT', delayMs: 0 },
  { index: 701, item: ENDLESS, code: 'TIMED_OUT', delayMs: TIMEOUT_MS },
];

interface Call {
  readonly sentAt: number;
  readonly endedAt: number;
  /** Undefined for a guilty item. */
  readonly pid: number | undefined;
}

async function call(pool: ProcessPool<number, Doubled>, index: number): Promise<Call> {
  const guilty = GUILTY.find((each) => each.index === index);
  const sentAt = performance.now();
  const outcome = await pool.run(guilty?.item ?? index).catch((error: ExecPlaceError) => error);
  const hasFailed = outcome instanceof Error;
  if (hasFailed ? outcome.code !== guilty?.code : outcome.x[0] !== 2 * index)
    throw new Error(`Item ${index} gave ${hasFailed ? outcome.message : outcome.x}`);
  return { sentAt, endedAt: performance.now(), pid: hasFailed ? undefined : outcome.pid };
}

async function measure(standby: boolean): Promise<string[]> {
  const job = new URL('kernel-job.js', import.meta.url);
  const openedAt = performance.now();
  await using pool = await ProcessPool.open<number, Doubled>(job, {
    devices: [0],
    timeoutMs: TIMEOUT_MS,
    standby,
  });
  const start = performance.now();
  const calls = await Promise.all(
    Array.from({ length: ITEMS / BURST }, async (_, burst) => {
      await sleep(burst * BURST_INTERVAL_MS);
      return Promise.all(Array.from({ length: BURST }, (_, offset) => call(pool, burst * BURST + offset)));
    }),
  ).then((bursts) => bursts.flat());

  const served = calls.filter(({ pid }) => pid !== undefined).sort((a, b) => a.endedAt - b.endedAt);
  // Counted from the earliest moment at which the loss can have happened, to the first result of another process.
  const recoveries = GUILTY.map(({ index, delayMs }) => {
    const { sentAt } = calls[index] as Call;
    const lost = served.findLast(({ endedAt }) => endedAt < sentAt)?.pid;
    const back = served.find(({ endedAt, pid }) => endedAt > sentAt + delayMs && pid !== lost);
    return (back?.endedAt ?? Number.NaN) - sentAt - delayMs;
  });
  const gap = Math.max(
    ...served.map(({ endedAt }, index) => endedAt - (served[index - 1]?.endedAt ?? start)),
  );
  const slowest = Math.max(...served.map(({ sentAt, endedAt }) => endedAt - sentAt));
  const figures = [...recoveries, gap, slowest, start - openedAt];
  return [standby ? 'with standby' : 'without', ...figures.map((ms) => grouped(Math.round(ms)))];
}

export async function faults(): Promise<string> {
  const header = [
    'ms',
    'fault to service',
    'timeout to service',
    'longest gap',
    'slowest innocent item',
    'open',
  ];
  const rows = [await measure(true), await measure(false)];
  return `${table(header, rows)}

Of ${grouped(ITEMS)} items, ${BURST} every ${BURST_INTERVAL_MS} ms, only the two guilty ones failed. timeoutMs is ${TIMEOUT_MS}.
The target is service within 1,000 ms, with standby.`;
}
