import { Described } from '../../places/validation.js';
import type { DataAccess } from '../data/state.js';
import type { Mark } from '../issue/mark.js';
import type { Failure } from './failure.js';

/** Counts the jobs of one place whose outcome is not yet decided. */
export interface Tally {
  undecided: number;
}

interface Settlers {
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** What the sequencer keeps for a job that could not be planned at once. Most jobs never need it. */
export interface Hold {
  predecessors: number;
  readonly successors: Job[];
  hasTrimmed: boolean;
}

/**
 * One step of the sequential program: a task, or a `get`, `set` or `close` of data.
 *
 * A job is *decided* once it can no longer fail in JavaScript. Its work on the GPU may go on until `mark`.
 */
export abstract class Job extends Described {
  readonly accesses: readonly DataAccess[];
  readonly tally: Tally | undefined;
  serial = 0;
  hold: Hold | undefined = undefined;
  mark: Mark | undefined = undefined;
  /** Whether it may have touched its outputs. */
  hasStarted = false;

  #isDecided = false;
  #result: unknown;
  #failure: Failure | undefined;
  #done: Promise<unknown> | undefined;
  #settlers: Settlers | undefined;

  constructor(accesses: readonly DataAccess[], tally: Tally | undefined) {
    super();
    this.accesses = accesses;
    this.tally = tally;
  }

  /** Something other than earlier jobs that it must wait for. Asked again afterwards. */
  obstacle(): Promise<unknown> | undefined {
    return undefined;
  }

  /**
   * Called in its turn. A job that goes on in JavaScript returns the promise of its result, which rejects with
   * an error of its own or with the `Failure` of an input.
   */
  abstract plan(): Promise<unknown> | undefined;

  get done(): Promise<unknown> {
    if (!this.#done) {
      this.#done = new Promise((resolve, reject) => {
        this.#settlers = { resolve, reject };
      });
      if (this.#isDecided) this.#settle();
    }
    return this.#done;
  }

  decide(result: unknown, failure: Failure | undefined): void {
    this.#isDecided = true;
    this.#result = result;
    this.#failure = failure;
    if (this.tally !== undefined) this.tally.undecided--;
    if (this.#settlers !== undefined) this.#settle();
  }

  /** Called when `done` settles, and gives its value. */
  protected conclude(result: unknown, _hasFailed: boolean): unknown {
    return result;
  }

  #settle(): void {
    const { mark } = this;
    const { resolve, reject } = this.#settlers as Settlers;
    const finish = () => {
      const failure = this.#failure ?? mark?.failure;
      try {
        const value = this.conclude(this.#result, failure !== undefined);
        if (!failure) return resolve(value);
        failure.isReported = true;
        const isOwn = failure.serial === this.serial || !this.#failure;
        reject(isOwn ? failure.error : failure.errorFor(capitalized(this.toString())));
      } catch (error) {
        reject(error);
      }
    };
    if (mark && !this.#failure) mark.track.whenComplete(mark, finish);
    else finish();
  }
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
