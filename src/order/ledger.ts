import { ExecPlaceError } from '../../native/errors.js';
import type { MarkSet } from '../issue/mark-set.js';
import { Failure } from './failure.js';
import type { Job } from './job.js';

interface Drain {
  readonly serial: number;
  readonly marks: MarkSet;
  held: number;
}

/** What is unfinished and what has failed, for those who wait on more than one task. */
export class Ledger {
  /** Jobs that have left the window undecided. */
  held = 0;
  /** Until anything has, no data needs a look for poison. */
  hasEverFailed = false;
  readonly #drains = new Set<Drain>();
  readonly #conditions = new Map<() => void, () => boolean>();
  #failures: Failure[] = [];
  #pruneAt = 64;
  readonly #onCondition: () => void;

  constructor(onCondition: () => void) {
    this.#onCondition = onCondition;
  }

  get hasConditions(): boolean {
    return this.#conditions.size > 0;
  }

  /** Resolves once the jobs up to `serial` are over: those now held, and the work up to `marks`. */
  async drain(serial: number, marks: MarkSet): Promise<void> {
    if (this.held > 0) {
      const drain = { serial, marks, held: this.held };
      this.#drains.add(drain);
      await this.until(() => drain.held === 0);
      this.#drains.delete(drain);
    }
    await marks.completion();
  }

  released(job: Job): void {
    this.held--;
    for (const drain of this.#drains) {
      if (job.serial > drain.serial) continue;
      drain.held--;
      drain.marks.add(job.mark);
    }
  }

  /** Resolves once `condition` has held. It is asked whenever work has finished. */
  until(condition: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      if (condition()) return resolve();
      this.#conditions.set(resolve, condition);
      this.#onCondition();
    });
  }

  progressed(): void {
    if (this.#conditions.size === 0) return;
    for (const [resolve, condition] of this.#conditions) {
      if (!condition()) continue;
      this.#conditions.delete(resolve);
      resolve();
    }
  }

  record(error: ExecPlaceError, serial: number): Failure {
    // A server may handle each failure through `done`, and never call `wait()`.
    if (this.#failures.length >= this.#pruneAt) {
      this.#failures = this.#failures.filter((failure) => !failure.isReported);
      this.#pruneAt = 2 * this.#failures.length + 64;
    }
    this.hasEverFailed = true;
    const failure = new Failure(error, serial);
    this.#failures.push(failure);
    return failure;
  }

  /** Throws, once, what failed up to `serial` and has reached nobody. */
  report(serial: number): void {
    const due = this.#failures.filter((failure) => !failure.isReported && failure.serial <= serial);
    for (const failure of due) failure.isReported = true;
    this.#failures = this.#failures.filter((failure) => !failure.isReported);

    const [first, ...others] = due.sort((a, b) => a.serial - b.serial).map((failure) => failure.error);
    if (!first) return;
    if (others.length === 0) throw first;
    const listed = others.slice(0, 9).map((error) => `\n  ${error.message}`);
    const message = `${first.message}\n${others.length} more failed:${listed.join('')}${others.length > 9 ? '\n  …' : ''}`;
    throw new ExecPlaceError(first.code, message, 'cause' in first ? { cause: first.cause } : {});
  }
}
