import { type ExecPlaceError, explained, hasCode } from '../../../native/errors.js';
import { Shortage } from '../../device/memory/allocation-failure.js';
import type { Memory } from '../../device/memory/pools.js';
import type { Engine } from '../../device/streams/lane-client.js';
import { Failure } from '../../support/failure.js';
import { Queue } from '../../support/queue.js';
import { poisonOf } from '../data/coherence.js';
import type { Hold, Job } from '../job.js';
import type { Planner } from '../plan/planner.js';
import { Postponement } from '../plan-result.js';
import { link, predecessorsOf, unlink, withFollowers } from './dependencies.js';
import { Starvation } from './memory-waiters.js';
import type { Ledger } from './pending-jobs.js';

/** Long enough to spread the cost of an event and a native call, short enough to start the GPU early. */
const WINDOW = 256;

/** Collects jobs whose turn has come, to start many as one. Each goes on to `admit` or to `finish`. */
export interface Gatherer {
  readonly isEmpty: boolean;
  accepts(job: Job): boolean;
  /** Returns false if an earlier job has turned out to be held, so that those behind it must not be added. */
  add(job: Job): boolean;
  /** Lets go of what a job that is not gathered may have to follow. */
  makeWayFor(job: Job): void;
  flush(): void;
  /** Lets go of what cannot wait for more at no cost. For the rest it calls `closeSoon` in time. */
  yielded(): void;
  /** The program awaits this launch, which may be gathered by now. */
  hurry(job: Job): void;
}

/** Takes jobs in program order, holds those whose turn has not come, and passes failures along the data. */
export class Sequencer {
  serial = 0;
  readonly #engine: Engine;
  readonly #ledger: Ledger;
  readonly #memory: Memory;
  readonly #gatherer: Gatherer | undefined;
  #window: Job[] = [];
  #isCloseDue = false;
  #isRetryDue = false;
  /** Held jobs whose turn has come. A queue, since recursion would overflow on a long chain. */
  readonly #freed = new Queue<Job>();
  readonly #starved: Starvation;
  /** Held jobs that will move on by themselves, and may have closes behind them: bodies, and those at an obstacle. */
  #underWay = 0;

  constructor(
    engine: Engine,
    ledger: Ledger,
    memory: Memory,
    planner: Planner,
    gatherer: Gatherer | undefined,
  ) {
    this.#engine = engine;
    this.#ledger = ledger;
    this.#memory = memory;
    this.#gatherer = gatherer;
    this.#starved = new Starvation(memory, planner.evictor, {
      attempt: (job) => this.#attempt(job),
      fail: (job, reason) => this.#fail(job, reason),
      hasJobsUnderWay: () => this.#underWay > 0,
      moveOn: () => this.#moveOn(),
    });
  }

  submit(job: Job): void {
    job.serial = ++this.serial;
    const { tally } = job.action;
    if (tally !== undefined) tally.undecided++;
    if (!this.#isCloseDue) tally?.rouse?.();
    if (this.#window.push(job) >= WINDOW && !this.#memory.isInAllocator) {
      this.#emptyWindow();
      this.#moveOn();
    }
    this.closeSoon();
  }

  /** A tick comes after the pending microtasks, so a loop that awaits settled promises still fills its windows. */
  closeSoon(): void {
    if (this.#isCloseDue) return;
    this.#isCloseDue = true;
    process.nextTick(this.#closeOnYield);
  }

  readonly #closeOnYield = (): void => {
    this.#isCloseDue = false;
    if (this.#isAllSent) return;
    this.#emptyWindow();
    this.#gatherer?.yielded();
    this.#moveOn();
  };

  /**
   * Fails a job that has not started, or is about to be submitted. It stays where it is until its turn, which is
   * when it poisons its outputs.
   */
  cancel(job: Job, reason: ExecPlaceError): void {
    if (!job.isCancellable) return;
    job.serial ||= this.serial + 1;
    job.answerEarly(this.#failureOf(job, reason));
    this.#ledger.progressed();
    this.retryStarved();
  }

  /** For when something has changed for them that no job's end will tell of. */
  retryStarved(): void {
    if (this.#isRetryDue || this.#starved.isEmpty) return;
    this.#isRetryDue = true;
    process.nextTick(() => {
      this.#isRetryDue = false;
      this.#moveOn();
    });
  }

  hurry(job: Job): void {
    this.#gatherer?.hurry(job);
    this.closeSoon();
  }

  get #isAllSent(): boolean {
    return this.#window.length === 0 && (this.#gatherer?.isEmpty ?? true);
  }

  closeWindow(): void {
    if (this.#isAllSent || this.#memory.isInAllocator) return;
    this.#emptyWindow();
    this.#gatherer?.flush();
    this.#moveOn();
  }

  /** `closeWindow`, which hears of the lanes' progress even if there is nothing to send. */
  catchUp(): void {
    if (!this.#memory.isInAllocator) this.#engine.poll();
    this.closeWindow();
  }

  #emptyWindow(): void {
    const window = this.#window;
    const gatherer = this.#gatherer;
    this.#window = [];
    this.#engine.poll();
    for (let i = 0; i < window.length; i++) {
      const job = window[i] as Job;
      if (gatherer?.accepts(job) && (this.#ledger.held === 0 || predecessorsOf(job).length === 0)) {
        gatherer.add(job);
      } else {
        gatherer?.makeWayFor(job);
        this.admit(job);
      }
    }
  }

  /** Starts the job by itself if its turn has come, and otherwise sees that it is started then. */
  admit(job: Job): void {
    const { hold } = job;
    if (hold === undefined) {
      const predecessors = this.#ledger.held === 0 ? undefined : predecessorsOf(job);
      if (predecessors?.length) this.#hold(job, predecessors);
      else this.#start(job);
    } else if (hold.predecessors === 0) {
      hold.turn = 'taken';
      this.#start(job);
    }
  }

  /** For a job that has been planned together with others. */
  finish(job: Job): void {
    this.#decide(job, undefined, undefined);
  }

  #hold(job: Job, predecessors: readonly Job[] = []): void {
    if (!job.hold) link(job, predecessors, this.#ledger.hold(job));
  }

  #start(job: Job): void {
    const shortage = this.#attempt(job);
    if (shortage === undefined) return;
    this.#hold(job);
    this.#starved.add(job, shortage);
  }

  /** Plans the job, fails it, or sets it under way. If it only lacks memory, returns that error and does neither. */
  #attempt(job: Job): Shortage | undefined {
    try {
      const poison = this.#ledger.failures.hasEverFailed
        ? (job.cancellation ?? poisonOf(job.accesses))
        : undefined;
      if (poison !== undefined) throw poison;
      const obstacle = job.action.obstacle(job);
      const rest = obstacle === undefined ? job.action.plan(job) : undefined;
      if (obstacle !== undefined) this.#follow(job, obstacle, 'start');
      else if (rest !== undefined) this.#follow(job, rest, 'decide');
      else this.#decide(job, undefined, undefined);
    } catch (reason) {
      if (reason instanceof Shortage) return reason;
      if (reason instanceof Postponement) this.#follow(job, reason.until, 'start');
      else this.#fail(job, reason);
    }
    return undefined;
  }

  /** Holds the job, and those behind it, until the promise settles. */
  #follow(job: Job, promise: Promise<unknown>, next: 'start' | 'decide'): void {
    this.#hold(job);
    const weight = job.accesses.length === 0 || job.action.isOpenEnded ? 0 : 1;
    this.#underWay += weight;
    const resume = (step: (outcome: unknown) => void) => (outcome: unknown) => {
      this.#underWay -= weight;
      step(outcome);
      this.#moveOn();
    };
    promise.then(
      resume((result) => (next === 'start' ? this.#start(job) : this.#decide(job, result, undefined))),
      resume((reason) => this.#fail(job, reason)),
    );
  }

  #failureOf(job: Job, reason: unknown): Failure {
    return this.#ledger.failures.record(
      explained(`${job} ${hasCode(reason, 'ABORTED') ? 'was aborted' : 'failed'}`, reason),
      job,
    );
  }

  #fail(job: Job, reason: unknown): void {
    const failure = job.cancellation ?? (reason instanceof Failure ? reason : this.#failureOf(job, reason));
    this.#ledger.failures.note(failure, job);
    for (const { data, writes } of job.accesses) {
      const isKept = data.keepOnSkip && !job.hasStarted && data.hasContents;
      if (writes && !isKept) data.poison = failure;
    }
    this.#decide(job, undefined, failure);
  }

  #decide(job: Job, result: unknown, failure: Failure | undefined): void {
    job.decide(result, failure);
    if (job.hold === undefined) return;
    this.#ledger.release(job, job.hold.epoch);
    unlink(job, this.#freed);
  }

  /** Starts whatever can start, and sends it out. */
  #moveOn(): void {
    // What is gathered may hold the closes that a starved job needs.
    if (this.#freed.size > 0 || !this.#starved.isEmpty) this.#gatherer?.flush();
    do {
      while (this.#freed.size > 0) this.#startFreed();
    } while (this.#starved.feed());
    this.#engine.flush();
    this.#ledger.progressed();
  }

  #startFreed(): void {
    const gatherer = this.#gatherer;
    const isGatherable = (job: Job) => job.hold?.turn === 'to come' && gatherer?.accepts(job) === true;
    const gatherable: Job[] = [];
    for (let count = 1; this.#freed.size > 0; count++) {
      const job = this.#freed.shift() as Job;
      if (isGatherable(job)) gatherable.push(job);
      else if (!job.isDecided && job.hold?.turn !== 'taken') this.admit(job);
      if (count % WINDOW === 0) this.#engine.flush();
    }

    let isSmooth = true;
    for (const [index, job] of withFollowers(gatherable, isGatherable).entries()) {
      (job.hold as Hold).turn = 'gathered';
      if (isSmooth) isSmooth = (gatherer as Gatherer).add(job);
      else this.admit(job);
      if ((index + 1) % WINDOW === 0) this.#engine.flush();
    }
    gatherer?.flush();
  }
}
