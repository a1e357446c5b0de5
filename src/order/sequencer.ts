import { type ExecPlaceError, explained, hasCode } from '../../native/errors.js';
import type { Engine } from '../issue/engine.js';
import type { Memory } from '../memory/memory.js';
import { poisonOf } from '../plan/coherence.js';
import { Postponement } from '../plan/stream-choice.js';
import { Queue } from '../queue.js';
import { link, predecessorsOf, unlink, withFollowers } from './dependencies.js';
import { Failure } from './failure.js';
import type { Hold, Job } from './job.js';
import type { Ledger } from './ledger.js';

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
  /** Held jobs whose turn has come. A queue, since recursion would overflow on a long chain. */
  readonly #freed = new Queue<Job>();
  /** Held jobs that found no memory. */
  readonly #starved = new Queue<Job>();
  /** Held jobs that will move on by themselves: bodies, and those that wait for an obstacle. */
  #underWay = 0;
  #isTrimming = false;

  constructor(engine: Engine, ledger: Ledger, memory: Memory, gatherer: Gatherer | undefined) {
    this.#engine = engine;
    this.#ledger = ledger;
    this.#memory = memory;
    this.#gatherer = gatherer;
  }

  submit(job: Job): void {
    job.serial = ++this.serial;
    const { tally } = job.action;
    if (tally !== undefined) tally.undecided++;
    if (this.#window.push(job) >= WINDOW) {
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

  hurry(job: Job): void {
    this.#gatherer?.hurry(job);
    this.closeSoon();
  }

  get #isAllSent(): boolean {
    return this.#window.length === 0 && (this.#gatherer?.isEmpty ?? true);
  }

  closeWindow(): void {
    if (this.#isAllSent) return;
    this.#emptyWindow();
    this.#gatherer?.flush();
    this.#moveOn();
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
    if (this.#attempt(job) === undefined) return;
    this.#hold(job);
    this.#starved.push(job);
  }

  /** Plans the job, fails it, or sets it under way. If it only lacks memory, returns that error and does neither. */
  #attempt(job: Job): ExecPlaceError | undefined {
    try {
      const poison = this.#ledger.hasEverFailed ? poisonOf(job.accesses) : undefined;
      if (poison !== undefined) throw poison;
      const obstacle = job.action.obstacle(job);
      const rest = obstacle === undefined ? job.action.plan(job) : undefined;
      if (obstacle !== undefined) this.#follow(job, obstacle, 'start');
      else if (rest !== undefined) this.#follow(job, rest, 'decide');
      else this.#decide(job, undefined, undefined);
    } catch (reason) {
      if (hasCode(reason, 'OUT_OF_MEMORY')) return reason;
      if (reason instanceof Postponement) this.#follow(job, reason.until, 'start');
      else this.#fail(job, reason);
    }
    return undefined;
  }

  /** Holds the job, and those behind it, until the promise settles. */
  #follow(job: Job, promise: Promise<unknown>, next: 'start' | 'decide'): void {
    this.#hold(job);
    this.#underWay++;
    const resume = (step: (outcome: unknown) => void) => (outcome: unknown) => {
      this.#underWay--;
      step(outcome);
      this.#moveOn();
    };
    promise.then(
      resume((result) => (next === 'start' ? this.#start(job) : this.#decide(job, result, undefined))),
      resume((reason) => this.#fail(job, reason)),
    );
  }

  #fail(job: Job, reason: unknown): void {
    const failure =
      reason instanceof Failure
        ? reason
        : this.#ledger.record(explained(`${job} failed`, reason), job.serial);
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
    if (this.#freed.size > 0 || this.#starved.size > 0) this.#gatherer?.flush();
    do {
      while (this.#freed.size > 0) this.#startFreed();
    } while (this.#starved.size > 0 && this.#feedStarved());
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

  /** The first starved job fails only once no memory can come back. Returns whether it has left the queue. */
  #feedStarved(): boolean {
    if (this.#isTrimming) return false;
    const job = this.#starved.first as Job;
    // Asked first, since an attempt that fails leaves its own blocks in the cache.
    const { canTrim } = this.#memory;
    const shortage = this.#attempt(job);
    if (shortage && canTrim) {
      this.#isTrimming = true;
      this.#memory.trim().then(() => {
        this.#isTrimming = false;
        this.#moveOn();
      });
      return false;
    }
    if (shortage && this.#memory.pendingCloses > 0 && this.#underWay > 0) return false;
    if (shortage) this.#fail(job, shortage);
    this.#starved.shift();
    return true;
  }
}
