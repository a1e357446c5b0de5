import { ExecPlaceError } from '../../native/errors.js';
import { MarkSet } from '../issue/mark-set.js';
import { Failure } from './failure.js';
import type { Epoch, Job } from './job.js';

const MOST_LISTED = 9;

/** What is unfinished and what has failed, for those who wait on more than one task. */
export class Ledger {
  /** Jobs that have left the window undecided. */
  held = 0;
  /** Until anything has, no data needs a look for poison. */
  hasEverFailed = false;
  readonly #heldByCode = new Map<object | undefined, number>();
  #epoch: Epoch = { held: 0, marks: new MarkSet() };
  #earlierEpochs: Promise<unknown> | undefined;
  readonly #conditions = new Map<() => void, () => boolean>();
  readonly #onCondition: () => void;
  #failures: Failure[] = [];
  #pruneAt = 64;

  constructor(onCondition: () => void) {
    this.#onCondition = onCondition;
  }

  hold({ action }: Job): Epoch {
    this.#count(action.code, 1);
    this.#epoch.held++;
    return this.#epoch;
  }

  release({ action, mark }: Job, epoch: Epoch): void {
    this.#count(action.code, -1);
    epoch.marks.add(mark);
    if (--epoch.held === 0) epoch.onReleased?.();
  }

  #count(code: object | undefined, change: number): void {
    this.held += change;
    const count = (this.#heldByCode.get(code) ?? 0) + change;
    if (count > 0) this.#heldByCode.set(code, count);
    else this.#heldByCode.delete(code);
  }

  holdsLaunchesOf(code: object): boolean {
    return this.#heldByCode.has(code);
  }

  /** Resolves once the jobs that are held now are over, and the work up to `tails`. */
  async drain(tails: MarkSet): Promise<void> {
    const epoch = this.#epoch;
    if (epoch.held > 0) {
      this.#epoch = { held: 0, marks: new MarkSet() };
      const released = new Promise<void>((resolve) => {
        epoch.onReleased = resolve;
      });
      this.#earlierEpochs = Promise.all([this.#earlierEpochs, released]).then(() => epoch.marks.completion());
    }
    await Promise.all([this.#earlierEpochs, tails.completion()]);
  }

  get hasConditions(): boolean {
    return this.#conditions.size > 0;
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
    const listed = others.slice(0, MOST_LISTED).map((error) => `\n  ${error.message}`);
    const message = `${first.message}\n${others.length} more failed:${listed.join('')}${others.length > MOST_LISTED ? '\n  …' : ''}`;
    throw new ExecPlaceError(first.code, message, 'cause' in first ? { cause: first.cause } : {});
  }
}
