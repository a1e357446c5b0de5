import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import type { Arrivals } from '../../src/tools/lab/arrivals.js';
import { PEER_ENVIRONMENT } from '../harness/program.js';
import { MEAN_GAP_MICROSECONDS, type Neighbour, type Outcome, type Trial, URGENT_SMS } from './trials.js';
import { planOf } from './urgent.js';

const TIMEOUT_MS = 120_000;

const fieldsOf = (prefix: string, work: object) =>
  Object.entries(work).map(([name, value]) => `${prefix}${name}=${name === 'kind' ? value : Number(value)}`);

async function execute(program: string, args: string[]): Promise<Outcome> {
  const { stdout } = await promisify(execFile)(program, args, { env: PEER_ENVIRONMENT, timeout: TIMEOUT_MS });
  return JSON.parse(stdout);
}

/** Runs raw/main.cu. With 0 SMs there are no partitions, and the requests have only their stream's priority. */
export function runRaw(program: string, trial: Trial, urgentSms: number, requests: number): Promise<Outcome> {
  return execute(program, [
    ...fieldsOf('', { urgentSms, requests, meanGapMicroseconds: MEAN_GAP_MICROSECONDS }),
    ...fieldsOf('request.', trial.request),
    ...fieldsOf('neighbour.', trial.neighbour ?? { kind: 'none' }),
  ]);
}

/** The neighbour's tasks per second in its green context, as the device's only user. */
export async function runRawAlone(program: string, neighbour: Neighbour, aloneMs: number): Promise<number> {
  const args = [
    ...fieldsOf('', { urgentSms: URGENT_SMS, requests: 0, aloneMs }),
    ...fieldsOf('neighbour.', neighbour),
  ];
  return (await execute(program, args)).tasksPerSecond;
}

/** The seconds of an empty trip to a native thread and back, made at each arrival unless one is under way. */
export async function timeRoundTrips(
  addonPath: string,
  arrivals: Arrivals,
  count: number,
): Promise<number[]> {
  const echo: { trip(): Promise<void>; close(): void } = createRequire(import.meta.url)(addonPath);
  const seconds: number[] = [];
  let trip: Promise<void> | undefined;
  await arrivals.run(planOf(count), () => {
    const start = performance.now();
    trip ??= echo.trip().then(() => {
      seconds.push((performance.now() - start) / 1e3);
      trip = undefined;
    });
  });
  await trip;
  echo.close();
  return seconds;
}
