// `get`, `set` and `close`, which take their turns among the tasks.
import { addon } from '../../native/binding.js';
import { ExecPlaceError } from '../../native/errors.js';
import { DataPlace } from '../../places/data-place.js';
import type { ElementArray } from '../data/element-types.js';
import { type Copy, DataAccess, type DataState } from '../data/state.js';
import { inPieces } from '../data/tiling.js';
import type { Mark } from '../issue/mark.js';
import type { Block } from '../memory/block.js';
import type { Pool } from '../memory/pool.js';
import type { Account } from '../order/failure.js';
import { type Action, Job } from '../order/job.js';
import { addressFor, commitWrite, copyFor, pendingReadsOf, readinessOf } from '../plan/coherence.js';
import { Postponement } from '../plan/postponement.js';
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
    return jobToWrite(this, [data]);
  }

  obstacle(): undefined {}

  plan({ declared }: Job): undefined {
    this.#change((declared[0] as DataAccess).data);
  }

  describe({ declared }: Job): string {
    return `The ${declared[0]}`;
  }
}

/** A job that comes after all earlier uses of this data, and before all later ones. */
export function jobToWrite(action: Action, all: readonly DataState[]): Job {
  const declared = all.map((data) => new DataAccess(data, 'write', undefined));
  return new Job(action, inPieces(declared), declared);
}

/** The usual `set` gives the data a new host block. Adopted host memory and tiles keep theirs, so it must be free first. */
export function jobToSetInPlace({ memory, planner }: Runtime, data: DataState, values: ElementArray): Job {
  const contents = new Uint8Array(values.buffer, values.byteOffset, values.byteLength).slice();
  const action: Action = {
    tally: undefined,
    account: data.scope,
    obstacle: ({ accesses }) => pendingReadsOf(accesses, host),
    plan({ accesses }) {
      const needs = planner.acquire(accesses, host, forData);
      if (needs.size > 0) throw new Postponement(needs.completion());
      if (data.bytes > 0) addon.copyIn(addressFor(new DataAccess(data, 'write', host), host), contents);
      for (const access of accesses) commitWrite(access.data, copyFor(access, host), undefined, undefined);
    },
    describe: () => `The set() of ${data}`,
  };
  const job = jobToWrite(action, [data]);
  const pool = memory.poolAt(host);
  pool.waitingBytes += data.bytes;
  job.whenDecided(() => {
    pool.waitingBytes -= data.bytes;
  });
  return job;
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
