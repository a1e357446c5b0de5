// The host bodies that are running, which of them is calling, and what each of them waits for.
//
// An `AsyncLocalStorage` tells which body is calling. That slows all of a process's promises on Node.js 20, so it is
// enabled only while bodies are running.
import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import type { HostRuntime } from '../host-runtime.js';
import type { Job } from '../job.js';

/** The parts of the scheduler that runs a body. */
export interface BodyRunner {
  readonly host: HostRuntime;
  readonly sequencer: { flush(): void; retryMemoryWaiters(): void };
}

/** The jobs that a wait for many covers, when there is no list of them. */
export interface JobRange {
  covers(job: Job): boolean;
  /** False if it covers only running bodies, which can be listed. */
  readonly coversAnyJob: boolean;
}

const current = new AsyncLocalStorage<RunningBody | undefined>();

/** Across all the schedulers of this thread, since a body may await another scheduler's work. */
export const runningBodies = new Map<Job, RunningBody>();
/** The schedulers of those bodies, each with their number. */
export const activeRunners = new Map<BodyRunner, number>();
/** The bodies that wait for something. */
export const waitingBodies = new Set<RunningBody>();
/** For each job with no outcome, the bodies that have asked for it. */
export const awaitersByJob = new Map<Job, Set<RunningBody>>();
/** The bodies that wait for a range. */
export const awaitersByRange = new Map<JobRange, RunningBody>();

export class RunningBody {
  readonly job: Job;
  readonly runner: BodyRunner;
  readonly awaitedJobs = new Set<Job>();
  readonly awaitedRanges = new Set<JobRange>();

  constructor(job: Job, runner: BodyRunner) {
    this.job = job;
    this.runner = runner;
  }

  get isRunning(): boolean {
    return runningBodies.has(this.job);
  }

  async run(call: () => unknown): Promise<unknown> {
    runningBodies.set(this.job, this);
    this.#countAtRunner(1);
    try {
      return await current.run(this, call);
    } finally {
      runningBodies.delete(this.job);
      this.#countAtRunner(-1);
      for (const job of this.awaitedJobs) this.#stopAwaitingJob(job);
      for (const range of this.awaitedRanges) this.#stopAwaitingRange(range);
      if (runningBodies.size === 0) setImmediate(disableIfIdle).unref();
    }
  }

  #countAtRunner(change: number): void {
    const count = (activeRunners.get(this.runner) ?? 0) + change;
    if (count > 0) activeRunners.set(this.runner, count);
    else activeRunners.delete(this.runner);
  }

  awaitJob(job: Job): void {
    if (job.hasOutcome || this.awaitedJobs.has(job)) return;
    this.awaitedJobs.add(job);
    awaitersByJob.set(job, (awaitersByJob.get(job) ?? new Set()).add(this));
    job.onOutcome(() => this.#stopAwaitingJob(job));
    this.#startWaiting();
  }

  awaitRange(range: JobRange, until: Promise<unknown>): void {
    const own = { ...range };
    this.awaitedRanges.add(own);
    awaitersByRange.set(own, this);
    const stop = () => this.#stopAwaitingRange(own);
    until.then(stop, stop);
    this.#startWaiting();
  }

  #stopAwaitingJob(job: Job): void {
    const awaiters = awaitersByJob.get(job);
    if (awaiters?.delete(this) && awaiters.size === 0) awaitersByJob.delete(job);
    this.awaitedJobs.delete(job);
    this.#stopWaitingIfFree();
  }

  #stopAwaitingRange(range: JobRange): void {
    awaitersByRange.delete(range);
    this.awaitedRanges.delete(range);
    this.#stopWaitingIfFree();
  }

  /** A waiting body does not count against `hostConcurrency`, since the job that it waits for may need its slot. */
  #startWaiting(): void {
    this.runner.sequencer.retryMemoryWaiters();
    if (waitingBodies.has(this)) return;
    waitingBodies.add(this);
    this.runner.host.tasks.concurrency++;
  }

  #stopWaitingIfFree(): void {
    if (this.awaitedJobs.size + this.awaitedRanges.size === 0 && waitingBodies.delete(this))
      this.runner.host.tasks.concurrency--;
  }
}

function disableIfIdle(): void {
  if (runningBodies.size === 0) current.disable();
}

export function callingBody(): RunningBody | undefined {
  const body = runningBodies.size === 0 ? undefined : current.getStore();
  return body?.isRunning ? body : undefined;
}

/** Whether the caller is a body of the scheduler that has this host runtime. */
export function isInBodyAt(host: HostRuntime): boolean {
  return callingBody()?.runner.host === host;
}

/**
 * The async context of the call that gave us a callback. The scheduler calls back from its own ticks and promises, whose
 * context is that of whichever request happened to start them.
 */
export class CallerContext extends AsyncResource {
  constructor() {
    super('execplace');
  }

  /** Calls back with the caller's `AsyncLocalStorage` stores. What it awaits counts for `body`, and not for the caller. */
  run<Result>(callback: () => Result, body?: RunningBody): Result {
    return this.runInAsyncScope(() => (callingBody() === body ? callback() : current.run(body, callback)));
  }
}
