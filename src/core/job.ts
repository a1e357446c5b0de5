import { inspect } from 'node:util';
import type { Mark } from '../device/streams/mark.js';
import type { MarkSet } from '../device/streams/sync-point-set.js';
import { type Account, type Failure, SCHEDULER } from '../support/failure.js';
import type { DataAccess, DataState } from './data/logical-data.js';
import { checkMayAwait } from './order/deadlock.js';

/** Counts the jobs of one place whose outcome is not yet decided. */
export interface Tally {
  undecided: number;
  /** These are no longer among them, but still take memory until their turn. */
  cancelled: number;
  /** How many more tasks the place can surely take. */
  allowance: number;
  /** Called when the place gets the first job of a turn. */
  rouse?(): void;
}

/** What a job does. Launches of one kernel with one geometry share theirs. */
export interface Action {
  readonly tally: Tally | undefined;
  /** The kernel or graph that must stay while the job is held. */
  readonly code?: object | undefined;
  readonly account?: Account | undefined;
  /** Equal for actions that one graph node can stand for. */
  readonly fingerprint?: number;
  /** The program itself ends the job, so a wait for all work leaves it out. */
  readonly isOpenEnded?: boolean;

  /** Something other than earlier jobs that the job must wait for. Asked again afterwards. */
  obstacle(job: Job): Promise<unknown> | undefined;

  /**
   * Called in the job's turn. A job that goes on in JavaScript returns the promise of its result, which rejects
   * with an error of its own or with the `Failure` of an input.
   */
  plan(job: Job): Promise<unknown> | undefined;

  /** Called when `done` is first asked for, if the job is not decided. */
  hurry?(job: Job): void;

  /** Called as `done` settles. That waits for a promise that this gives, and rejects with what this throws. */
  conclude?(hasFailed: boolean): Promise<void> | undefined;

  /** For the start of a message. */
  describe(job: Job): string;
}

/** The jobs that were held between two drains. */
export interface Epoch {
  held: number;
  readonly marks: MarkSet;
  onReleased?: () => void;
}

/** What the sequencer keeps for a job that could not be planned at once. */
export interface Hold {
  predecessors: number;
  readonly successors: Job[];
  readonly epoch: Epoch;
  /** Replay gathers a job once at most, which may be ahead of its turn. */
  turn: 'to come' | 'gathered' | 'taken';
  /** The pieces that its inputs have been cut into since it started. It counts as a reader of them. */
  heirs?: Set<DataState>;
}

interface Outcome {
  result?: unknown;
  failure?: Failure | undefined;
  done?: Promise<unknown>;
  resolve?(value: unknown): void;
  reject?(error: unknown): void;
  onDecided?: (() => void)[];
  /** The jobs that make up one task with this one. */
  group?: readonly Job[];
}

/**
 * One step of the sequential program: a task, or a `get`, `set` or `close` of data. It is one small class with
 * no subclasses, since making it is much of the cost of a launch.
 *
 * A job is *decided* once it can no longer fail in JavaScript. Its work on the GPU may go on until `mark`.
 */
export class Job {
  readonly action: Action;
  /** To pieces, by the time that it is submitted. */
  readonly accesses: readonly DataAccess[];
  /** A launch's arguments, or else the accesses as they were declared. */
  readonly values: readonly unknown[];
  /** Among all jobs, and among the tasks alone. */
  serial = 0;
  number = 0;
  /** Whether any access names its own data place. */
  namesDataPlace = false;
  /** Whether it may have touched its outputs. */
  hasStarted = false;
  isDecided = false;
  mark: Mark | undefined = undefined;
  // Most jobs need neither of these.
  hold: Hold | undefined = undefined;
  outcome: Outcome | undefined = undefined;

  constructor(action: Action, accesses: readonly DataAccess[], values: readonly unknown[] = accesses) {
    this.action = action;
    this.accesses = accesses;
    this.values = values;
  }

  /** Not for a launch. */
  get declared(): readonly DataAccess[] {
    return this.values as readonly DataAccess[];
  }

  get account(): Account {
    return this.action.account ?? SCHEDULER;
  }

  /** Whether its outcome is known. That of a cancelled job is, though it keeps its place until its turn. */
  get isAnswered(): boolean {
    return this.isDecided || this.cancellation !== undefined;
  }

  get cancellation(): Failure | undefined {
    return this.isDecided ? undefined : this.outcome?.failure;
  }

  get done(): Promise<unknown> {
    try {
      if (!this.isAnswered) checkMayAwait(this, [this]);
    } catch (error) {
      return Promise.reject(error);
    }
    this.outcome ??= {};
    const { outcome } = this;
    if (!outcome.done) {
      outcome.done = new Promise((resolve, reject) => {
        outcome.resolve = resolve;
        outcome.reject = reject;
      });
      if (this.isAnswered) settleWhenOver(this, outcome);
      else this.action.hurry?.(this);
    }
    return outcome.done;
  }

  decide(result: unknown, failure: Failure | undefined): void {
    const wasCancelled = this.outcome?.failure !== undefined;
    this.isDecided = true;
    if (wasCancelled) (this.action.tally as Tally).cancelled--;
    else answer(this, result, failure);
  }

  /** A job that can be cancelled has an outcome by now, and no other needs to know its group. */
  joinGroup(group: readonly Job[]): void {
    if (this.outcome) this.outcome.group = group;
  }

  /** Not once any part of its task has begun, since that part's writes would stand beside a rejection. */
  get isCancellable(): boolean {
    const group = this.outcome?.group ?? [this];
    return !this.isAnswered && !group.some(({ hasStarted, mark }) => hasStarted || mark);
  }

  /** Cancels a task before its turn. */
  answerEarly(failure: Failure): void {
    (this.action.tally as Tally).cancelled++;
    answer(this, undefined, failure);
  }

  /** However the job ends, and at once if it is cancelled. Unlike `done`, it leaves a failure for others to report. */
  whenDecided(callback: () => void): void {
    if (this.isAnswered) {
      callback();
      return;
    }
    this.outcome ??= {};
    this.outcome.onDecided ??= [];
    this.outcome.onDecided.push(callback);
  }

  toString(): string {
    return this.action.describe(this);
  }

  toJSON(): string {
    return this.toString();
  }

  [inspect.custom](): string {
    return this.toString();
  }
}

function answer(job: Job, result: unknown, failure: Failure | undefined): void {
  const { tally } = job.action;
  if (tally !== undefined) tally.undecided--;
  if (result !== undefined || failure !== undefined) {
    job.outcome ??= {};
    job.outcome.result = result;
    job.outcome.failure = failure;
  }
  const { outcome } = job;
  if (outcome === undefined) return;
  for (const callback of outcome.onDecided?.splice(0) ?? []) callback();
  if (outcome.done) settleWhenOver(job, outcome);
}

function settleWhenOver(job: Job, outcome: Outcome): void {
  if (job.mark && !outcome.failure) job.mark.track.whenComplete(job.mark, () => settle(job, outcome));
  else settle(job, outcome);
}

function settle(job: Job, { result, failure: inJavaScript, resolve, reject }: Outcome): void {
  const failure = inJavaScript ?? job.mark?.failure;
  try {
    const value = job.action.conclude?.(failure !== undefined) ?? result;
    if (failure) {
      failure.reached(job.account);
      throw inJavaScript && failure.serial !== job.serial ? failure.errorFor(job.toString()) : failure.error;
    }
    resolve?.(value);
  } catch (error) {
    reject?.(error);
  }
}
