import { type ExecPlaceError, explained, hasCode } from '../../../native/errors.js';
import type { MemoryPools } from '../../device/memory/pools.js';
import type { LaneClient } from '../../device/streams/lane-client.js';
import { Failure } from '../../support/failure.js';
import { Queue } from '../../support/queue.js';
import { poisonOf } from '../data/accesses.js';
import { type Action, type Job, type JobLinks, tryToPlan } from '../job.js';
import type { MemoryShortage, PlanResult } from '../plan-result.js';
import {
  abortAheadOf,
  dependentsOf,
  isAnyBlocked,
  link,
  stopWaitingForInputs,
  unlink,
  withFollowers,
  wouldBlock,
} from './dependencies.js';
import type { FailureLog } from './failure-log.js';
import { Inheritance } from './inheritance.js';
import type { MemoryWaiters, SequencerSteps } from './memory-waiters.js';
import type { PendingJobs } from './pending-jobs.js';

/** In jobs. Long enough to spread the cost of an event and a native call, short enough to start the GPU early. */
const WINDOW = 256;

/**
 * Collects ready jobs, to plan many of them as one. Fusion and replay implement it. It passes every job on in the end,
 * by itself or as a part of a fused job, to the sequencer's `dispatch`, `retirePlanned` or `fail`.
 */
export interface LaunchBuffer {
  readonly isEmpty: boolean;
  accepts(job: Job): boolean;
  /** Returns false if a job that it passed on meanwhile did not retire. Jobs that may depend on that must not be added. */
  add(job: Job): boolean;
  /** Passes on the buffered jobs that must precede this one, which is not buffered. */
  flushAheadOf(job: Job): void;
  flush(): void;
  /** The program has yielded. Passes on the jobs that should not wait for more, and calls `flushSoon` later for the rest. */
  onYield(): void;
  /** The program awaits this launch, which may be buffered by now. */
  onAwaited(job: Job): void;
}

interface SequencerParts {
  readonly lanes: LaneClient;
  readonly memory: MemoryPools;
  readonly pending: PendingJobs;
  readonly failures: FailureLog;
  readonly waiters: MemoryWaiters;
}

/**
 * Takes jobs in program order, blocks each until the earlier jobs that it conflicts with have retired, and has it
 * planned then. It passes failures along the data. New jobs collect in the *window*, which is flushed when it is full or
 * the program yields.
 */
export class Sequencer {
  /** The serial of the latest job. */
  serial = 0;
  /** How often the window has been emptied. */
  windowNumber = 0;
  readonly #lanes: LaneClient;
  readonly #memory: MemoryPools;
  readonly #pending: PendingJobs;
  readonly #failures: FailureLog;
  readonly #waiters: MemoryWaiters;
  readonly #inheritance: Inheritance;
  #buffer: LaunchBuffer | undefined;
  #window: Job[] = [];
  #isFlushDue = false;
  #hasWokenLane = false;
  #isAdvanceDue = false;
  /** The jobs whose last predecessor has retired. A queue, since recursion would overflow the stack on a long chain. */
  readonly #unblocked = new Queue<Job>();
  /** The pending jobs that have been cancelled in this tick. */
  readonly #cancelled = new Queue<Job>();
  /**
   * How many jobs use data and are sure to go on, as running bodies are and loans are not. While there are any, a job that
   * lacks memory may wait for the closes behind them.
   */
  #activeJobs = 0;
  readonly #steps: SequencerSteps = {
    attempt: (job) => this.#attempt(job),
    fail: (job, reason) => this.fail(job, reason),
    hasActiveJobs: () => this.#activeJobs > 0,
    advance: () => this.#advance(),
  };

  constructor({ lanes, memory, pending, failures, waiters }: SequencerParts) {
    this.#lanes = lanes;
    this.#memory = memory;
    this.#pending = pending;
    this.#failures = failures;
    this.#waiters = waiters;
    this.#inheritance = new Inheritance(lanes);
  }

  /** Call this before the first job. Without a buffer, every job is planned by itself. */
  useBuffer(buffer: LaunchBuffer | undefined): void {
    this.#buffer = buffer;
  }

  submit(job: Job): void {
    job.serial = ++this.serial;
    const { counters } = job.action;
    if (counters !== undefined) counters.unfinished++;
    if (!this.#hasWokenLane && counters?.wake) {
      this.#hasWokenLane = true;
      counters.wake();
    }
    if (this.#window.push(job) >= WINDOW && !this.#memory.isInAllocator) {
      this.#emptyWindow();
      this.#advance();
    }
    this.flushSoon();
  }

  /** Sends the window and the buffer on now. Every job is then pending or retired. Within the user's allocator it does nothing. */
  flush(): void {
    if (this.#isFlushed || this.#memory.isInAllocator) return;
    this.#emptyWindow();
    this.#buffer?.flush();
    this.#advance();
  }

  /** `flush`, but it reads the lanes' progress even if there is nothing to send. */
  pollAndFlush(): void {
    if (!this.#memory.isInAllocator) this.#lanes.poll();
    this.flush();
  }

  /** Flushes in the next tick. That follows the microtasks, so a loop that awaits settled promises fills its windows. */
  flushSoon(): void {
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    process.nextTick(this.#flushOnYield);
  }

  readonly #flushOnYield = (): void => {
    this.#isFlushDue = this.#hasWokenLane = false;
    if (this.#isFlushed) return;
    this.#emptyWindow();
    this.#buffer?.onYield();
    this.#advance();
  };

  get #isFlushed(): boolean {
    return this.#window.length === 0 && (this.#buffer?.isEmpty ?? true);
  }

  /** The program awaits this launch, so replay must not keep it waiting for more. */
  onAwaited(job: Job): void {
    this.#buffer?.onAwaited(job);
    this.flushSoon();
  }

  /**
   * Fails a job that has not started, and need not be submitted yet. It rejects at once, but poisons its outputs only
   * when it is ready, since an earlier job may still write them.
   */
  cancel(job: Job, reason: ExecPlaceError): void {
    if (!job.isCancellable) return;
    job.serial ||= this.serial + 1;
    job.cancel(this.#record(job, reason));
    this.#lanes.checkConditions();
    if (job.links) this.#passOnSoon(job);
  }

  /** Gives a pending job its outcome now, even if it is running. If it has not started, it never will. */
  abandon(job: Job, reason: ExecPlaceError): void {
    job.cancel(this.#failures.record(explained(`${job} was abandoned`, reason), job));
  }

  /** Not at once: the same signal may have the job's dependents too, and these must fail as aborted. */
  #passOnSoon(cancelled: Job): void {
    this.#cancelled.push(cancelled);
    this.#advanceSoon();
  }

  /** Call this when a job that lacks memory may get on, for some reason other than a job's retiring. */
  retryMemoryWaiters(): void {
    if (!this.#waiters.isEmpty) this.#advanceSoon();
  }

  #advanceSoon(): void {
    if (this.#isAdvanceDue) return;
    this.#isAdvanceDue = true;
    process.nextTick(() => {
      this.#passOnCancellations();
      this.#isAdvanceDue = false;
      this.#advance();
    });
  }

  #emptyWindow(): void {
    const window = this.#window;
    const buffer = this.#buffer;
    const pending = this.#pending;
    this.#window = [];
    this.windowNumber++;
    this.#lanes.poll();
    // A loop's jobs mostly share their action, and the buffer need be asked only about the first.
    let accepted: Action | undefined;
    for (let i = 0; i < window.length; i++) {
      const job = window[i] as Job;
      const isAccepted = (job.action === accepted && !job.namesDataPlace) || buffer?.accepts(job);
      if (isAccepted && (pending.count === 0 || !wouldBlock(job))) {
        accepted = job.action;
        job.state = 'buffered';
        (buffer as LaunchBuffer).add(job);
      } else {
        buffer?.flushAheadOf(job);
        this.dispatch(job);
      }
    }
  }

  /** Plans the job by itself if it is ready, and otherwise blocks it. */
  dispatch(job: Job): void {
    if (job.parts !== undefined) this.#dispatchFused(job, job.parts);
    else if (job.links === undefined && this.#pending.count > 0 && wouldBlock(job)) this.#block(job);
    else if (job.links !== undefined && job.links.blockers > 0) job.state = 'blocked';
    else this.#plan(job);
  }

  /** If anything stands in a fused job's way, its parts go on by themselves. So each waits or fails as it would have. */
  #dispatchFused(job: Job, parts: readonly Job[]): void {
    const hasObstacle =
      (this.#pending.count > 0 && isAnyBlocked(parts)) ||
      (this.#failures.hasEverFailed && (job.hasCancellation || poisonOf(job.accesses) !== undefined));
    if (!hasObstacle && isPlannedAtOnce(job)) {
      this.retirePlanned(job);
      return;
    }
    for (const part of parts) this.dispatch(part);
    if (parts.every(({ isRetired }) => isRetired)) job.state = 'retired';
  }

  #block(job: Job): void {
    const abort = this.#failures.hasEverFailed ? abortAheadOf(job) : undefined;
    job.state = 'blocked';
    this.#makePending(job);
    if (job.cancellation) this.#passOnSoon(job);
    else if (abort) this.#cancelDependent(job, abort);
  }

  #cancelDependent(job: Job, failure: Failure): void {
    this.#failures.recordDependent(failure, job);
    job.cancel(failure);
    this.#passOnSoon(job);
  }

  /** So that neither a cancelled job nor its dependents wait for work that they no longer need. */
  #passOnCancellations(): void {
    while (this.#cancelled.size > 0) {
      const job = this.#cancelled.shift() as Job;
      stopWaitingForInputs(job, this.#unblocked);
      for (const dependent of dependentsOf(job)) {
        if (!dependent.hasOutcome) this.#cancelDependent(dependent, job.cancellation as Failure);
      }
    }
  }

  /** For a job that the buffer has planned together with others. */
  retirePlanned(job: Job): void {
    this.#retire(job, undefined, undefined);
    if (job.parts === undefined) return;
    for (const part of job.parts) {
      if (part.action.onlyFrees) {
        this.dispatch(part);
      } else {
        part.endsAt = job.endsAt;
        this.#retire(part, undefined, undefined);
      }
    }
  }

  /** Retires a job that is ready or under way, and poisons its outputs. `reason` is an error, or an input's `Failure`. */
  fail(job: Job, reason: unknown): void {
    if (job.parts !== undefined) {
      for (const part of job.parts) this.fail(part, reason);
      job.state = 'skipped';
      return;
    }
    const failure = job.cancellation ?? (reason instanceof Failure ? reason : this.#record(job, reason));
    this.#failures.recordDependent(failure, job);
    for (const { data, writes } of job.accesses) {
      const isKept = data.keepOnSkip && job.isSkippable && data.hasContents;
      if (writes && !isKept) data.coherence.poisonWith(failure);
    }
    this.#retire(job, undefined, failure);
  }

  #plan(job: Job): void {
    const shortage = this.#attempt(job);
    if (shortage !== undefined) this.#waiters.add(job, shortage, this.#steps);
  }

  /** Makes one attempt to plan a ready job, and acts on the result. Only a shortage of memory is left to the caller. */
  #attempt(job: Job): MemoryShortage | undefined {
    let result: PlanResult;
    try {
      const failure = this.#failures.hasEverFailed ? (job.cancellation ?? poisonOf(job.accesses)) : undefined;
      if (failure !== undefined) throw failure;
      result = tryToPlan(job.action, job);
    } catch (reason) {
      this.fail(job, reason);
      return undefined;
    }

    if (result.kind === 'planned') {
      this.#retire(job, result.result, undefined);
      return undefined;
    }
    if (result.kind === 'continuation') {
      if (job.state !== 'running') job.state = 'starting';
      this.#makePending(job);
      this.#resumeAfter(job, result.result, (value) => this.#retire(job, value, undefined));
      return undefined;
    }
    job.state = 'delayed';
    this.#makePending(job, result.kind === 'shortage');
    if (result.kind === 'shortage') return result;
    this.#resumeAfter(job, result.until, () => this.#plan(job));
    return undefined;
  }

  #makePending(job: Job, lacksMemory = false): void {
    if (job.links === undefined) link(job, this.#pending.add(job));
    this.#inheritance.passOn(job, lacksMemory);
  }

  /** Takes the job's next step when the promise resolves, or fails the job if it rejects. */
  #resumeAfter(job: Job, promise: Promise<unknown>, next: (value: unknown) => void): void {
    const weight = job.accesses.length === 0 || job.action.isOpenEnded ? 0 : 1;
    this.#activeJobs += weight;
    const resume = (step: (outcome: unknown) => void) => (outcome: unknown) => {
      this.#activeJobs -= weight;
      step(outcome);
      this.#advance();
    };
    promise.then(
      resume(next),
      resume((reason) => this.fail(job, reason)),
    );
  }

  #record(job: Job, reason: unknown): Failure {
    return this.#failures.record(
      explained(`${job} ${hasCode(reason, 'ABORTED') ? 'was aborted' : 'failed'}`, reason),
      job,
    );
  }

  #retire(job: Job, result: unknown, failure: Failure | undefined): void {
    job.retire(result, failure);
    if (job.links === undefined) return;
    this.#pending.remove(job, job.links.epoch);
    unlink(job, this.#unblocked);
  }

  /** Plans whatever has become ready, and sends the commands to the lanes. */
  #advance(): void {
    // Buffered jobs go before the newly unblocked ones, and among them may be the closes that a waiter needs.
    if (this.#unblocked.size > 0 || !this.#waiters.isEmpty) this.#buffer?.flush();
    do {
      while (this.#unblocked.size > 0) this.#planUnblocked();
    } while (this.#waiters.serve());
    this.#inheritance.review();
    this.#lanes.flush();
    this.#lanes.checkConditions();
  }

  /** Launches go to the buffer with all the launches that only they block, so that a loop behind a body is replayed too. */
  #planUnblocked(): void {
    const buffer = this.#buffer;
    const suitsBuffer = (job: Job) =>
      job.state === 'blocked' && !job.links?.wasBuffered && buffer?.accepts(job) === true;
    const forBuffer: Job[] = [];
    for (let count = 1; this.#unblocked.size > 0; count++) {
      const job = this.#unblocked.shift() as Job;
      // A job that was buffered with its predecessors may have been planned since it was unblocked.
      if (suitsBuffer(job)) forBuffer.push(job);
      else if (job.state === 'blocked') this.dispatch(job);
      if (count % WINDOW === 0) this.#lanes.flush();
    }

    let allRetired = true;
    for (const [index, job] of withFollowers(forBuffer, suitsBuffer).entries()) {
      (job.links as JobLinks).wasBuffered = true;
      job.state = 'buffered';
      if (allRetired) allRetired = (buffer as LaunchBuffer).add(job);
      else this.dispatch(job);
      if ((index + 1) % WINDOW === 0) this.#lanes.flush();
    }
    buffer?.flush();
  }
}

function isPlannedAtOnce(job: Job): boolean {
  try {
    return tryToPlan(job.action, job).kind === 'planned';
  } catch {
    return false;
  }
}
