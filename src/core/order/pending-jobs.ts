import { MarkSet } from '../../device/streams/sync-point-set.js';
import type { Epoch, Job } from '../job.js';
import { FailureLog } from './failure-log.js';

const newEpoch = (): Epoch => ({ held: 0, marks: new MarkSet() });

/** What is unfinished and what has failed, for those who wait on more than one task. */
export class Ledger {
  /** Jobs that have left the window undecided. */
  held = 0;
  readonly failures = new FailureLog();
  readonly #heldByCode = new Map<object | undefined, number>();
  #epoch = newEpoch();
  /** The marks of all their jobs. */
  #earlierEpochs: Promise<MarkSet> | undefined;
  readonly #conditions = new Map<() => void, () => boolean>();
  readonly #onCondition: () => void;

  constructor(onCondition: () => void) {
    this.#onCondition = onCondition;
  }

  hold({ action }: Job): Epoch {
    this.#count(action.code, 1);
    const epoch = action.isOpenEnded ? newEpoch() : this.#epoch;
    epoch.held++;
    return epoch;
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

  /** Resolves once the jobs that are held now are decided, with their marks added to `tails`. */
  async marksOfHeld(tails: MarkSet): Promise<MarkSet> {
    const epoch = this.#epoch;
    if (epoch.held > 0) {
      this.#epoch = newEpoch();
      const released = new Promise<void>((resolve) => {
        epoch.onReleased = resolve;
      });
      this.#earlierEpochs = Promise.all([this.#earlierEpochs, released]).then(([earlier]) => {
        if (earlier) epoch.marks.addAll(earlier);
        return epoch.marks;
      });
    }
    if (this.#earlierEpochs) tails.addAll(await this.#earlierEpochs);
    return tails;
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
}
