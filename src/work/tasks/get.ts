import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Runtime } from '../../api/runtime.js';
import { readinessOf } from '../../core/data/coherence.js';
import type { ElementArray } from '../../core/data/element-types.js';
import type { Copy, DataState } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import { forData } from '../../core/plan/transfers.js';
import type { Block } from '../../device/memory/block.js';
import type { Pool } from '../../device/memory/pool.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Account } from '../../support/failure.js';

const host = DataPlace.host();

/** Filling a new array of this size would block the event loop for a millisecond. */
const LARGE_BYTES = 4 * 2 ** 20;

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
    } else if (this.#suitsHostCopy) {
      this.#runtime.planner.acquire(job.accesses, host, forData);
      const copy = data.copies[host.index] as Copy;
      job.mark = readinessOf(data, copy);
      this.#borrow(copy.block);
    } else {
      job.mark = this.#fetchPart();
    }
  }

  /** A host copy is made for all of the data or none, so a part of it does not cause one. */
  get #suitsHostCopy(): boolean {
    const { copies, bytes, whole } = this.#data;
    const copy = copies[host.index];
    return copy ? copy.isValid || this.#bytes === bytes : this.#bytes === whole.bytes;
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
    block.borrow();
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

  async #copyOutLater(block: Block): Promise<void> {
    await this.#runtime.largeGets.run(async () => {
      try {
        await addon.copyOutLater(block.slab.info.handle, block.address + this.#offset, this.#target);
      } finally {
        this.#giveBack(block);
      }
    });
  }

  conclude(hasFailed: boolean): Promise<void> | undefined {
    if (this.#block && !hasFailed && this.#suitsAnotherThread) return this.#copyOutLater(this.#block);
    const isIntact = this.#target.byteLength === this.#bytes;
    if (this.#block && isIntact && !hasFailed)
      addon.copyOut(this.#block.address + this.#offset, this.#target);
    if (this.#block) this.#giveBack(this.#block);
    if (isIntact || hasFailed) return undefined;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `${this.describe()} failed: its array was detached or resized`,
    );
  }

  describe(): string {
    return `The get() of ${this.#data}`;
  }
}
