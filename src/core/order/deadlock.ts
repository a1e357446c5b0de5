// Refuses to let a host body wait for a job that is itself waiting for that body.
//
// A body counts as awaiting a job as soon as it asks for the job's promise. An `AsyncLocalStorage` tells which body is
// asking. That slows all of a process's promises on Node.js 20, so it is enabled only while bodies are running.
import { AsyncLocalStorage } from 'node:async_hooks';
import { ExecPlaceError } from '../../../native/errors.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { Queue } from '../../support/queue.js';
import type { DataAccess, LogicalData } from '../data/logical-data.js';
import type { HostRuntime } from '../host-runtime.js';
import { guardAwaits, type Job } from '../job.js';
import { predecessorsOf } from './dependencies.js';

/** The parts of the scheduler that runs a body. */
interface BodyRunner {
  readonly host: HostRuntime;
  readonly sequencer: { flush(): void; retryMemoryWaiters(): void };
}

interface Body {
  readonly job: Job;
  readonly runner: BodyRunner;
  isRunning: boolean;
  /** The jobs that it has asked for, and that have no outcome yet. */
  readonly awaited: Set<Job>;
}

const current = new AsyncLocalStorage<Body>();
/** The bodies that await at least one job. */
const waiting = new Set<Body>();
let running = 0;

const checkMayAwaitJob = (job: Job) => checkMayAwait(job, [job]);

export async function runHostBody(job: Job, runner: BodyRunner, call: () => unknown): Promise<unknown> {
  const body: Body = { job, runner, isRunning: true, awaited: new Set() };
  guardAwaits(checkMayAwaitJob);
  running++;
  try {
    return await current.run(body, call);
  } finally {
    body.isRunning = false;
    stopWaiting(body);
    if (--running === 0) setImmediate(disableIfIdle).unref();
  }
}

function disableIfIdle(): void {
  if (running === 0) current.disable();
}

function callingBody(): Body | undefined {
  const body = running === 0 ? undefined : current.getStore();
  return body?.isRunning ? body : undefined;
}

/** Whether the caller is a body of the scheduler that has this host runtime. */
export function isInBodyAt(host: HostRuntime): boolean {
  return callingBody()?.runner.host === host;
}

/** Throws `DEADLOCK` if one of a scheduler's own bodies asks to wait for all of that scheduler's tasks. */
export function checkMayAwaitAll(what: string, host: HostRuntime): void {
  if (isInBodyAt(host)) throw deadlock(callingBody() as Body, what);
}

/** Throws `DEADLOCK` if the caller is a body that one of these jobs waits for. The jobs need not be submitted yet. */
export function checkMayAwait(what: string | Job, jobs: readonly Job[]): void {
  const body = callingBody();
  if (!body) return;
  body.runner.sequencer.flush();
  const unfinished = jobs.filter((job) => !job.hasOutcome);
  if (blocksAny(body.job, new Set(unfinished.flatMap((job) => (job.links ? job : predecessorsOf(job))))))
    throw deadlock(body, String(what));
  for (const job of unfinished) startWaiting(body, job);
}

/** The first of these pending jobs that some body is waiting for, directly or not. */
export function firstAwaitedByBodies(jobs: Queue<Job>): Job | undefined {
  if (waiting.size === 0) return undefined;
  const awaited = new Set([...waiting].flatMap((body) => [...body.awaited]));
  const seen = new Set<Job>();
  return jobs.toArray().find((job) => blocksAny(job, awaited, seen));
}

/** How many retains the waiting bodies have on these residents of a place. A body has one for each access. */
export function retainsOfWaitingBodies(place: DataPlace, residents: ReadonlySet<LogicalData>): number {
  const isThere = ({ data, at }: DataAccess) =>
    residents.has(data.whole) && (at?.kind ?? 'host') === place.kind;
  return [...waiting].reduce((count, { job }) => count + job.accesses.filter(isThere).length, 0);
}

/** Whether one of `targets` is `start` or waits for it. `seen` has the jobs that lead to no target, and gains more. */
function blocksAny(start: Job, targets: ReadonlySet<Job>, seen = new Set<Job>()): boolean {
  let latest = 0;
  for (const { serial } of targets) latest = Math.max(latest, serial);
  const reached = new Set(latest > 0 ? [start] : []);
  for (const job of reached) {
    if (targets.has(job)) return true;
    if (seen.has(job)) continue;
    seen.add(job);
    // An earlier job can wait for a later one only if it is a waiting body.
    if (job.serial > latest && waiting.size === 0) continue;
    for (const successor of job.links?.successors ?? []) reached.add(successor);
    for (const body of waiting) {
      if (body.awaited.has(job)) reached.add(body.job);
    }
  }
  return false;
}

/** A waiting body does not count against `hostConcurrency`, since the job that it waits for may need its slot. */
function startWaiting(body: Body, job: Job): void {
  if (body.awaited.has(job)) return;
  body.awaited.add(job);
  job.onOutcome(() => {
    body.awaited.delete(job);
    if (body.awaited.size === 0) stopWaiting(body);
  });
  body.runner.sequencer.retryMemoryWaiters();
  if (waiting.has(body)) return;
  waiting.add(body);
  body.runner.host.tasks.concurrency++;
}

function stopWaiting(body: Body): void {
  if (waiting.delete(body)) body.runner.host.tasks.concurrency--;
}

function deadlock({ job }: Body, what: string): ExecPlaceError {
  const remedy = 'Use its views for its own data, and await later work outside the body';
  return new ExecPlaceError(
    'DEADLOCK',
    `${job} cannot await ${what}, which would wait for it in turn. ${remedy}`,
  );
}
