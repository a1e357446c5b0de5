import { explained, hasCode } from '../../native/errors.js';
import type { Engine } from '../issue/engine.js';
import type { Memory } from '../memory/memory.js';
import { absorbLaneFailures } from '../plan/coherence.js';
import { link, predecessorsOf, unlink } from './dependencies.js';
import { Failure } from './failure.js';
import type { Hold, Job } from './job.js';
import type { Ledger } from './ledger.js';

/** Long enough to spread the cost of an event and a native call, short enough to start the GPU early. */
const WINDOW = 256;

const settled = Promise.resolve();

/** Takes jobs in program order, holds those whose turn has not come, and passes failures along the data. */
export class Sequencer {
  serial = 0;
  readonly #engine: Engine;
  readonly #ledger: Ledger;
  readonly #memory: Memory;
  #window: Job[] = [];
  #isCloseDue = false;
  /** Held jobs whose turn has come. A queue, since recursion would overflow on a long chain. */
  readonly #freed: Job[] = [];

  constructor(engine: Engine, ledger: Ledger, memory: Memory) {
    this.#engine = engine;
    this.#ledger = ledger;
    this.#memory = memory;
  }

  submit(job: Job): void {
    job.serial = ++this.serial;
    const { tally } = job.action;
    if (tally !== undefined) tally.undecided++;
    if (this.#window.push(job) >= WINDOW) {
      this.closeWindow();
    } else if (!this.#isCloseDue) {
      this.#isCloseDue = true;
      settled.then(this.#closeOnYield);
    }
  }

  readonly #closeOnYield = (): void => {
    this.#isCloseDue = false;
    this.closeWindow();
  };

  closeWindow(): void {
    const window = this.#window;
    if (window.length === 0) return;
    this.#window = [];
    this.#engine.poll();
    for (let i = 0; i < window.length; i++) {
      const job = window[i] as Job;
      const predecessors = this.#ledger.held === 0 ? undefined : predecessorsOf(job);
      if (predecessors?.length) this.#hold(job, predecessors);
      else this.#start(job);
    }
    this.#startFreed();
  }

  #hold(job: Job, predecessors: readonly Job[] = []): Hold {
    if (!job.hold) {
      link(job, predecessors);
      this.#ledger.held++;
    }
    return job.hold as Hold;
  }

  #start(job: Job): void {
    const poison = this.#ledger.hasEverFailed ? poisonOf(job) : undefined;
    if (poison !== undefined) {
      this.#fail(job, poison);
      return;
    }
    try {
      const obstacle = job.action.obstacle(job);
      const rest = obstacle === undefined ? job.action.plan(job) : undefined;
      if (obstacle !== undefined) this.#follow(job, obstacle, 'start');
      else if (rest !== undefined) this.#follow(job, rest, 'decide');
      else this.#decide(job, undefined, undefined);
    } catch (error) {
      this.#trimOrFail(job, error);
    }
  }

  #trimOrFail(job: Job, error: unknown): void {
    if (hasCode(error, 'OUT_OF_MEMORY') && !job.hold?.hasTrimmed && this.#memory.canTrim) {
      this.#hold(job).hasTrimmed = true;
      this.#follow(job, this.#memory.trim(), 'start');
    } else {
      this.#fail(job, error);
    }
  }

  /** Holds the job, and those behind it, until the promise settles. */
  #follow(job: Job, promise: Promise<unknown>, next: 'start' | 'decide'): void {
    this.#hold(job);
    promise.then(
      (result) => {
        if (next === 'start') this.#start(job);
        else this.#decide(job, result, undefined);
        this.#startFreed();
      },
      (error: unknown) => {
        this.#fail(job, error);
        this.#startFreed();
      },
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
    unlink(job, this.#freed);
    this.#ledger.released(job);
  }

  #startFreed(): void {
    const freed = this.#freed;
    for (let i = 0; i < freed.length; i++) {
      this.#start(freed[i] as Job);
      if (i % WINDOW === WINDOW - 1) this.#engine.flush();
    }
    if (freed.length > 0) freed.length = 0;
    this.#engine.flush();
    this.#ledger.progressed();
  }
}

function poisonOf({ accesses }: Job): Failure | undefined {
  for (const { data, reads } of accesses) {
    if (!reads) continue;
    absorbLaneFailures(data);
    if (data.poison) return data.poison;
  }
  return undefined;
}
