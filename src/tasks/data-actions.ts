// `get`, `set` and `close`, which take their turns among the tasks.
import { addon } from '../../native/binding.js';
import { ExecPlaceError } from '../../native/errors.js';
import { DataPlace } from '../../places/data-place.js';
import type { ElementArray } from '../data/element-types.js';
import { type Copy, DataAccess, type DataState } from '../data/state.js';
import type { Mark } from '../issue/mark.js';
import type { Block } from '../memory/block.js';
import type { Pool } from '../memory/pool.js';
import type { Account } from '../order/failure.js';
import { type Action, Job } from '../order/job.js';
import { readinessOf } from '../plan/coherence.js';
import { forData } from '../plan/transfers.js';
import type { Runtime } from '../runtime.js';

const host = DataPlace.host();

/** Filling a new array of this size would block the event loop for a millisecond. */
const LARGE_BYTES = 4 * 2 ** 20;

/** A change to the scheduler's books alone, which cannot fail. */
export class Bookkeeping implements Action {
  readonly tally = undefined;
  readonly #change: (data: DataState) => void;

  constructor(change: (data: DataState) => void) {
    this.#change = change;
  }

  /** Makes the change once all earlier jobs that use the data are planned. */
  jobFor(data: DataState): Job {
    return new Job(this, [new DataAccess(data, 'write', undefined)]);
  }

  obstacle(): undefined {}

  plan({ accesses }: Job): undefined {
    this.#change((accesses[0] as DataAccess).data);
  }

  describe({ accesses }: Job): string {
    return `The ${accesses[0]}`;
  }
}

/** Borrows a host block until it has copied out of it, so later tasks need not wait for the event loop. */
export class Get implements Action {
  readonly tally = undefined;
  readonly account: Account | undefined;
  readonly #runtime: Runtime;
  readonly #pool: Pool;
  readonly #data: DataState;
  readonly #target: ElementArray;
  /** Whether the program has yet to see the target, and so cannot detach it while another thread fills it. */
  readonly #isTargetNew: boolean;
  readonly #bytes: number;
  #offset: number;
  #block: Block | undefined;

  constructor(runtime: Runtime, data: DataState, offset: number, target: ElementArray, isTargetNew: boolean) {
    this.account = data.scope;
    this.#runtime = runtime;
    this.#pool = runtime.memory.poolAt(host);
    this.#data = data;
    this.#offset = offset;
    this.#target = target;
    this.#isTargetNew = isTargetNew;
    this.#bytes = target.byteLength;
  }

  /** Adopted host memory is read with no copy, which is where other data would meet the floor. */
  obstacle(): Promise<unknown> | undefined {
    const { floor } = this.#runtime;
    return this.#data.home?.block.place === host && !floor.isComplete ? floor.completion() : undefined;
  }

  plan(job: Job): undefined {
    const data = this.#data;
    if (this.#bytes === 0) {
      job.mark = data.writer;
    } else if (this.#bytes === data.bytes || data.copies[host.index]?.isValid) {
      this.#runtime.planner.acquire(job.accesses, host, forData);
      const copy = data.copies[host.index] as Copy;
      job.mark = readinessOf(data, copy);
      this.#borrow(copy.block);
    } else {
      job.mark = this.#fetchPart();
    }
  }

  #fetchPart(): Mark | undefined {
    const block = this.#runtime.memory.takeInTurn(this.#pool, this.#bytes, undefined);
    try {
      const mark = this.#runtime.transfers.bringIn(
        this.#data,
        this.#offset,
        this.#bytes,
        block,
        forData,
        false,
      );
      block.fence.add(mark);
      this.#offset = 0;
      this.#borrow(block);
      return mark;
    } finally {
      block.release();
    }
  }

  #borrow(block: Block): void {
    block.borrowers++;
    this.#pool.briefPins++;
    this.#block = block;
  }

  #giveBack(block: Block): void {
    block.giveBack();
    this.#pool.briefPins--;
    this.#runtime.sequencer.retryStarved();
  }

  /** Another thread gives the block back only when the event loop turns, which a `set` under pressure cannot wait for. */
  get #suitsAnotherThread(): boolean {
    const hasRoom = 2 * this.#pool.bytes <= this.#runtime.memory.limits.onHost;
    return this.#isTargetNew && this.#bytes >= LARGE_BYTES && hasRoom;
  }

  async #copyOutLater(block: Block): Promise<ElementArray> {
    await this.#runtime.largeGets.run(async () => {
      try {
        await addon.copyOutLater(block.slab.info.handle, block.address + this.#offset, this.#target);
      } finally {
        this.#giveBack(block);
      }
    });
    return this.#target;
  }

  conclude(hasFailed: boolean): ElementArray | Promise<ElementArray> {
    if (this.#block && !hasFailed && this.#suitsAnotherThread) return this.#copyOutLater(this.#block);
    const isWhole = this.#target.byteLength === this.#bytes;
    if (this.#block && isWhole && !hasFailed) addon.copyOut(this.#block.address + this.#offset, this.#target);
    if (this.#block) this.#giveBack(this.#block);
    if (isWhole || hasFailed) return this.#target;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `${this.describe()} failed: its array was detached or resized`,
    );
  }

  describe(): string {
    return `The get() of ${this.#data}`;
  }
}
