import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import type { Arrivals } from '../../src/tools/lab/arrivals.js';
import { PEER_ENVIRONMENT } from '../harness/program.js';
import { MEAN_GAP_MICROSECONDS, type Outcome, type Trial } from './trials.js';
import { planOf } from './urgent.js';

const TIMEOUT_MS = 120_000;

/** Runs raw/main.cu. With 0 SMs there are no partitions, and the requests have only their stream's priority. */
export async function runRaw(
  program: string,
  trial: Trial,
  urgentSms: number,
  requests: number,
): Promise<Outcome> {
  const fieldsOf = (prefix: string, work: object) =>
    Object.entries(work).map(
      ([name, value]) => `${prefix}${name}=${name === 'kind' ? value : Number(value)}`,
    );
  const args = [
    ...fieldsOf('', { urgentSms, requests, meanGapMicroseconds: MEAN_GAP_MICROSECONDS }),
    ...fieldsOf('request.', trial.request),
    ...fieldsOf('neighbour.', trial.neighbour ?? { kind: 'none' }),
  ];
  return JSON.parse(
    (await promisify(execFile)(program, args, { env: PEER_ENVIRONMENT, timeout: TIMEOUT_MS })).stdout,
  );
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
