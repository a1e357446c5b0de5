// Refuses to let a host body wait for work that is itself waiting for that body.
//
// Jobs wait for their predecessors, and a running body for the work that it has asked for. Only a body's wait can close a
// cycle in that graph, so each one is checked as it begins.
import { ExecPlaceError } from '../../../native/errors.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { Queue } from '../../support/queue.js';
import type { DataAccess, LogicalData } from '../data/logical-data.js';
import type { Job } from '../job.js';
import { predecessorsOf, successorsOf } from './dependencies.js';
import {
  awaitersByJob,
  type BodyRunner,
  type JobRange,
  type RunningBody,
  rangeWaitsByRunner,
  runningBodies,
  runningJobsByRunner,
  waitingBodies,
} from './running-bodies.js';

/** What a promise waits for. The jobs of a list need not be submitted yet. */
export type Wait = { readonly what: string | Job } & (
  | { readonly jobs: Iterable<Job>; readonly range?: undefined }
  | { readonly range: JobRange }
);

/** The wait for all of a scheduler's jobs so far. Any cycle through those passes through one of its running bodies. */
export function waitForAll(what: string, runner: BodyRunner): Wait {
  const { serial } = runner.sequencer;
  const covers = (job: Job) => runningBodies.get(job)?.runner === runner && job.serial <= serial;
  return { what, range: { covers, runner } };
}

/** Gives the `DEADLOCK` error, if the wait could never end. */
export function findDeadlock(body: RunningBody, wait: Wait): ExecPlaceError | undefined {
  // The jobs in a window have no edges yet. Only a scheduler that is running a body can be part of the cycle.
  for (const { sequencer } of runningJobsByRunner.keys()) sequencer.flush();
  if (!wouldCloseCycle(body, wait)) return undefined;
  const remedy = 'Use its views for its own data, and await later work outside the body';
  return new ExecPlaceError(
    'DEADLOCK',
    `${body.job} cannot await ${wait.what}, which would wait for it in turn. ${remedy}`,
  );
}

/** Adds a wait that is no deadlock to the graph. `promise` is the one that waits. */
export function beginWait(body: RunningBody, wait: Wait, promise: Promise<unknown>): void {
  if (wait.range) body.awaitRange(wait.range, promise);
  else for (const job of wait.jobs) body.awaitJob(job);
}

/**
 * Searches from both ends by turns, and stops when either search is over. So the cost is that of the smaller side: many
 * jobs may be blocked behind the body, or many may precede what it awaits.
 */
function wouldCloseCycle(body: RunningBody, wait: Wait): boolean {
  const { range } = wait;
  const awaited = new Set(range ? [] : [...wait.jobs].flatMap(pendingJobsFor));
  const forward = search([body.job], waitersOf, (job) => range?.covers(job) ?? awaited.has(job));
  // What the body awaits already cannot be waiting for it, or that wait would have been refused.
  const unlessKnown = (job: Job) => (body.awaitedJobs.has(job) ? [] : awaitedBy(job));
  const backward = search(range ? jobsIn(range) : awaited, unlessKnown, (job) => job === body.job);
  for (;;) {
    const found = forward.next().value ?? backward.next().value;
    if (found !== undefined) return found;
  }
}

function pendingJobsFor(job: Job): Job[] {
  if (job.hasOutcome) return [];
  return job.links ? [job] : [...predecessorsOf(job)];
}

/**
 * A breadth-first search that yields after each edge, and returns whether it has reached a goal. Undefined among the jobs
 * stands for some that cannot be listed, and then it returns undefined too.
 */
function* search(
  starts: Iterable<Job | undefined>,
  neighboursOf: (job: Job) => Iterable<Job | undefined>,
  isGoal: (job: Job) => boolean,
  seen = new Set<Job>(),
): Generator<undefined, boolean | undefined> {
  const frontier = [starts];
  for (const jobs of frontier) {
    for (const job of jobs) {
      if (job === undefined) return undefined;
      if (isGoal(job)) return true;
      if (!seen.has(job)) frontier.push(neighboursOf(job));
      seen.add(job);
      yield;
    }
  }
  return false;
}

function* waitersOf(job: Job): Generator<Job> {
  yield* successorsOf(job);
  for (const body of awaitersByJob.get(job)) yield body.job;
  for (const runner of new Set([undefined, runningBodies.get(job)?.runner]))
    for (const { covers, body } of rangeWaitsByRunner.get(runner)) if (covers(job)) yield body.job;
}

function* awaitedBy(job: Job): Generator<Job | undefined> {
  yield* predecessorsOf(job);
  const body = runningBodies.get(job);
  yield* body?.awaitedJobs ?? [];
  for (const range of body?.awaitedRanges ?? []) yield* jobsIn(range);
}

function* jobsIn({ covers, runner }: JobRange): Generator<Job | undefined> {
  if (!runner) yield undefined;
  else for (const job of runningJobsByRunner.get(runner)) if (covers(job)) yield job;
}

/** The first of these pending jobs that some body has asked for, or that blocks one which a body has asked for. */
export function firstAwaitedByBodies(jobs: Queue<Job>): Job | undefined {
  if (awaitersByJob.isEmpty) return undefined;
  const seen = new Set<Job>();
  return jobs.toArray().find((job) => {
    const steps = search([job], waitersOf, (reached) => awaitersByJob.get(reached).size > 0, seen);
    let step = steps.next();
    while (!step.done) step = steps.next();
    return step.value;
  });
}

/** How many retains the waiting bodies have on these residents of a place. A body has one for each access. */
export function retainsOfWaitingBodies(place: DataPlace, residents: ReadonlySet<LogicalData>): number {
  const isThere = ({ data, at }: DataAccess) =>
    residents.has(data.whole) && (at?.kind ?? 'host') === place.kind;
  return [...waitingBodies].reduce((count, { job }) => count + job.accesses.filter(isThere).length, 0);
}
