// Counts tasks from their submission to the end of their work. The GPU's progress is looked at only in `Cohort.settle`, so
// a task costs a few increments and no callback.
import type { SyncPoint } from '../../device/streams/timeline.js';

/** What an account uses of its `Ledger`. */
export interface CohortList {
  /** Changes when the latest cohorts are to take no more tasks, as when the sequencer's window is emptied. */
  readonly window: number;
  open(account: Account, since: number): Cohort;
}

/** The figures of one place and priority. Its waiting tasks are those of its cohorts. */
export class Account {
  readonly priority: number;
  done = 0;
  failed = 0;
  gpuMs = 0;
  readonly #cohorts: CohortList;
  #latest: Cohort | undefined;
  #window = -1;

  constructor(cohorts: CohortList, priority: number) {
    this.#cohorts = cohorts;
    this.priority = priority;
  }

  /** Counts tasks that are being submitted. Their cohort must be told of their outcome. */
  enter(tasks: number): Cohort {
    if (this.#window !== this.#cohorts.window) this.#openCohort();
    return (this.#latest as Cohort).add(tasks);
  }

  #openCohort(): void {
    this.#latest = this.#cohorts.open(this, performance.now());
    this.#window = this.#cohorts.window;
  }

  /** Takes over a task that has no outcome yet, and gives its new cohort. It keeps its age. */
  takeFrom(cohort: Cohort): Cohort {
    cohort.add(-1);
    return this.#cohorts.open(this, cohort.since).add(1);
  }
}

/** An account's tasks of one window. They share one reading of the clock. */
export class Cohort {
  readonly account: Account;
  readonly since: number;
  /** Its tasks that are not counted as done or failed yet. */
  waiting = 0;
  /** The operations that its retired tasks end with, and how many tasks each stands for. */
  readonly #ends: SyncPoint[] = [];
  readonly #counts: number[] = [];
  /** The latest such pair, which is not in the lists yet. All the tasks of a graph add to this one. */
  #latestEnd: SyncPoint | undefined = undefined;
  #latestCount = 0;

  constructor(account: Account, since: number) {
    this.account = account;
    this.since = since;
  }

  add(tasks: number): this {
    this.waiting += tasks;
    return this;
  }

  /** Some of its tasks have their outcome in JavaScript. Unless they have failed, they go on until `end`. */
  conclude(tasks: number, end: SyncPoint | undefined, hasFailed: boolean): void {
    if (end === undefined || hasFailed) {
      this.#finish(tasks, hasFailed);
      return;
    }
    if (end !== this.#latestEnd) this.#replaceLatest(end);
    this.#latestCount += tasks;
  }

  #replaceLatest(end: SyncPoint | undefined): void {
    if (this.#latestEnd !== undefined) {
      this.#ends.push(this.#latestEnd);
      this.#counts.push(this.#latestCount);
    }
    this.#latestEnd = end;
    this.#latestCount = 0;
  }

  /** Counts the tasks whose work has ended, as of the latest poll of the lanes. */
  settle(): void {
    this.#replaceLatest(undefined);
    const [ends, counts] = [this.#ends, this.#counts];
    let kept = 0;
    for (let i = 0; i < ends.length; i++) {
      const end = ends[i] as SyncPoint;
      const tasks = counts[i] as number;
      if (end.isSettled) {
        this.#finish(tasks, end.failure !== undefined);
      } else {
        ends[kept] = end;
        counts[kept++] = tasks;
      }
    }
    ends.length = counts.length = kept;
  }

  #finish(tasks: number, hasFailed: boolean): void {
    this.add(-tasks);
    if (hasFailed) this.account.failed += tasks;
    else this.account.done += tasks;
  }
}
