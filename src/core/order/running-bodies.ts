// The host bodies that are running, which of them is calling, and what each of them waits for.
//
// An `AsyncLocalStorage` tells which body is calling. That slows all of a process's promises on Node.js 20, so it is
// enabled only while bodies are running.
import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { SetMap } from '../../support/set-map.js';
import type { HostRuntime } from '../host-runtime.js';
import type { Job } from '../job.js';

/** The parts of the scheduler that runs a body. */
export interface BodyRunner {
  readonly host: HostRuntime;
  readonly sequencer: { readonly serial: number; flush(): void; retryMemoryWaiters(): void };
}

/** The jobs that a wait for many covers, when there is no list of them. */
export interface JobRange {
  covers(job: Job): boolean;
  /** Set if it covers only running bodies of this scheduler, which can be listed. */
  readonly runner: BodyRunner | undefined;
}

interface RangeWait extends JobRange {
  readonly body: RunningBody;
}

/** It is emptied when the body ends. The contexts of the tasks that the body submitted would otherwise keep it alive. */
interface Store {
  body: RunningBody | undefined;
}

const current = new AsyncLocalStorage<Store | undefined>();

/** Across all the schedulers of this thread, since a body may await another scheduler's work. */
export const runningBodies = new Map<Job, RunningBody>();
export const runningJobsByRunner = new SetMap<BodyRunner, Job>();
/** The bodies that wait for something. */
export const waitingBodies = new Set<RunningBody>();
/** For each job with no outcome, the bodies that have asked for it. */
export const awaitersByJob = new SetMap<Job, RunningBody>();
/** The bodies' waits for ranges, by the range's `runner`. */
export const rangeWaitsByRunner = new SetMap<BodyRunner | undefined, RangeWait>();

export class RunningBody {
  readonly job: Job;
  readonly runner: BodyRunner;
  readonly store: Store = { body: this };
  readonly awaitedJobs = new Set<Job>();
  readonly awaitedRanges = new Set<RangeWait>();

  constructor(job: Job, runner: BodyRunner) {
    this.job = job;
    this.runner = runner;
  }

  get isRunning(): boolean {
    return runningBodies.has(this.job);
  }

  async run(call: () => unknown): Promise<unknown> {
    runningBodies.set(this.job, this);
    runningJobsByRunner.add(this.runner, this.job);
    try {
      // Awaited inside, so that a promise which the body returns counts as one that it waits for.
      return await current.run(this.store, async () => await call());
    } finally {
      this.store.body = undefined;
      runningBodies.delete(this.job);
      runningJobsByRunner.delete(this.runner, this.job);
      for (const job of this.awaitedJobs) this.#stopAwaitingJob(job);
      for (const range of this.awaitedRanges) this.#stopAwaitingRange(range);
      if (runningBodies.size === 0) setImmediate(disableIfIdle).unref();
    }
  }

  awaitJob(job: Job): void {
    if (job.hasOutcome || this.awaitedJobs.has(job)) return;
    this.awaitedJobs.add(job);
    awaitersByJob.add(job, this);
    job.onOutcome(() => this.#stopAwaitingJob(job));
    this.#startWaiting();
  }

  awaitRange(range: JobRange, until: Promise<unknown>): void {
    const own = { ...range, body: this };
    this.awaitedRanges.add(own);
    rangeWaitsByRunner.add(own.runner, own);
    const stop = () => this.#stopAwaitingRange(own);
    until.then(stop, stop);
    this.#startWaiting();
  }

  #stopAwaitingJob(job: Job): void {
    awaitersByJob.delete(job, this);
    this.awaitedJobs.delete(job);
    this.#stopWaitingIfFree();
  }

  #stopAwaitingRange(range: RangeWait): void {
    rangeWaitsByRunner.delete(range.runner, range);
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
  return runningBodies.size === 0 ? undefined : current.getStore()?.body;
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
    return this.runInAsyncScope(() =>
      callingBody() === body ? callback() : current.run(body?.store, callback),
    );
  }
}
