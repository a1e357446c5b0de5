// Keeps a host body from waiting for what waits for it.
//
// A body counts as awaiting a promise once it asks for it. Who asks is known from an async context, which slows all
// of a process's promises on Node.js 20, and so is on only while bodies are running.
import { AsyncLocalStorage } from 'node:async_hooks';
import type PQueue from 'p-queue';
import { ExecPlaceError } from '../../../native/errors.js';
import type { Pool } from '../../device/memory/pool.js';
import type { Queue } from '../../support/queue.js';
import type { DataAccess } from '../data/logical-data.js';
import type { Job } from '../job.js';
import { predecessorsOf } from './dependencies.js';

/** The parts of a scheduler that matter here. */
interface Owner {
  readonly hostQueue: PQueue;
  readonly sequencer: { closeWindow(): void; retryStarved(): void };
}

interface Body {
  readonly job: Job;
  readonly owner: Owner;
  isRunning: boolean;
  /** The undecided jobs that it has asked for. */
  readonly awaited: Set<Job>;
}

const current = new AsyncLocalStorage<Body>();
const waiting = new Set<Body>();
let running = 0;

export async function runHostBody(job: Job, owner: Owner, call: () => unknown): Promise<unknown> {
  const body: Body = { job, owner, isRunning: true, awaited: new Set() };
  running++;
  try {
    return await current.run(body, call);
  } finally {
    body.isRunning = false;
    stopWaiting(body);
    if (--running === 0) setImmediate(rest).unref();
  }
}

function rest(): void {
  if (running === 0) current.disable();
}

function caller(): Body | undefined {
  const body = running === 0 ? undefined : current.getStore();
  return body?.isRunning ? body : undefined;
}

export function isInBodyOf(owner: Owner): boolean {
  return caller()?.owner === owner;
}

/** For a wait that covers all of the scheduler's tasks. */
export function checkMayAwaitAll(what: string, owner: Owner): void {
  if (isInBodyOf(owner)) throw deadlock(caller() as Body, what);
}

/** The jobs may be submitted, or about to be. */
export function checkMayAwait(what: string | Job, jobs: readonly Job[]): void {
  const body = caller();
  if (!body) return;
  body.owner.sequencer.closeWindow();
  const undecided = jobs.filter((job) => !job.isAnswered);
  if (leadsTo(body.job, new Set(undecided.flatMap((job) => (job.hold ? job : predecessorsOf(job))))))
    throw deadlock(body, String(what));
  for (const job of undecided) startWaiting(body, job);
}

/** The first of these held jobs that a body is waiting for, directly or not. */
export function firstAwaitedByBodies(jobs: Queue<Job>): Job | undefined {
  if (waiting.size === 0) return undefined;
  const awaited = new Set([...waiting].flatMap((body) => [...body.awaited]));
  const seen = new Set<Job>();
  return jobs.toArray().find((job) => leadsTo(job, awaited, seen));
}

/** A host task pins a copy for each access. */
export function pinsOfWaitingBodies({ residents, place }: Pool): number {
  const isThere = ({ data, at }: DataAccess) =>
    residents.has(data.whole) && (at?.kind ?? 'host') === place.kind;
  return [...waiting].reduce((count, { job }) => count + job.accesses.filter(isThere).length, 0);
}

/** `seen` has the jobs that are known not to, and gets more. */
function leadsTo(start: Job, targets: ReadonlySet<Job>, seen = new Set<Job>()): boolean {
  let latest = 0;
  for (const { serial } of targets) latest = Math.max(latest, serial);
  const reached = new Set(latest > 0 ? [start] : []);
  for (const job of reached) {
    if (targets.has(job)) return true;
    if (seen.has(job)) continue;
    seen.add(job);
    // Only by way of a waiting body does a later job lead to an earlier one.
    if (job.serial > latest && waiting.size === 0) continue;
    for (const successor of job.hold?.successors ?? []) reached.add(successor);
    for (const body of waiting) {
      if (body.awaited.has(job)) reached.add(body.job);
    }
  }
  return false;
}

/** A waiting body gives up its share of `hostConcurrency`, since what it waits for may need that. */
function startWaiting(body: Body, job: Job): void {
  if (body.awaited.has(job)) return;
  body.awaited.add(job);
  job.whenDecided(() => {
    body.awaited.delete(job);
    if (body.awaited.size === 0) stopWaiting(body);
  });
  body.owner.sequencer.retryStarved();
  if (waiting.has(body)) return;
  waiting.add(body);
  body.owner.hostQueue.concurrency++;
}

function stopWaiting(body: Body): void {
  if (waiting.delete(body)) body.owner.hostQueue.concurrency--;
}

function deadlock({ job }: Body, what: string): ExecPlaceError {
  const remedy = 'Use its views for its own data, and await later work outside the body';
  return new ExecPlaceError(
    'DEADLOCK',
    `${job} cannot await ${what}, which would wait for it in turn. ${remedy}`,
  );
}
