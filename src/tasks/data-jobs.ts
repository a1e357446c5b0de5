// `get`, `set` and `close`, which take their turns among the tasks.
import { addon } from '../../native/binding.js';
import { ExecPlaceError } from '../../native/errors.js';
import { DataPlace } from '../../places/data-place.js';
import type { ElementArray } from '../data/element-types.js';
import type { Copy, DataAccess, DataState } from '../data/state.js';
import { include } from '../issue/mark.js';
import type { Block } from '../memory/block.js';
import { Job } from '../order/job.js';
import type { Requester } from '../plan/transfers.js';
import type { Runtime } from '../runtime.js';

const host = DataPlace.host();
const forGet: Requester = { site: undefined, priority: undefined };

abstract class DataJob extends Job {
  protected readonly runtime: Runtime;
  protected readonly data: DataState;

  constructor(runtime: Runtime, access: DataAccess) {
    super([access], undefined);
    this.runtime = runtime;
    this.data = access.data;
  }
}

/** Borrows a host block until it has copied out of it, so later tasks need not wait for the event loop. */
export class GetJob extends DataJob {
  readonly #target: ElementArray;
  readonly #bytes: number;
  #offset: number;
  #block: Block | undefined;

  constructor(runtime: Runtime, access: DataAccess, offset: number, target: ElementArray) {
    super(runtime, access);
    this.#offset = offset;
    this.#target = target;
    this.#bytes = target.byteLength;
  }

  plan(): undefined {
    const { data, runtime } = this;
    if (this.#bytes === 0) {
      this.mark = data.writer;
    } else if (this.#bytes === data.bytes || data.copies[host.index]?.isValid) {
      runtime.planner.acquire(this.accesses, host, forGet);
      const copy = data.copies[host.index] as Copy;
      this.mark = copy.ready;
      this.#borrow(copy.block);
    } else {
      this.#fetchPart();
    }
    return undefined;
  }

  #fetchPart(): void {
    const block = this.runtime.memory.take(host, this.#bytes, undefined);
    try {
      this.mark = this.runtime.transfers.bringIn(this.data, this.#offset, this.#bytes, block, forGet, false);
      include(block.fence, this.mark);
      this.#offset = 0;
      this.#borrow(block);
    } finally {
      block.release();
    }
  }

  #borrow(block: Block): void {
    block.borrowers++;
    this.#block = block;
  }

  protected override conclude(_result: unknown, hasFailed: boolean): ElementArray {
    const isWhole = this.#target.byteLength === this.#bytes;
    if (this.#block && isWhole && !hasFailed) addon.copyOut(this.#block.address + this.#offset, this.#target);
    this.#block?.giveBack();
    if (isWhole || hasFailed) return this.#target;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `The array given to ${this} was detached or resized before it was filled`,
    );
  }

  override toString(): string {
    return `get() of ${this.data}`;
  }
}

export class SetJob extends DataJob {
  readonly #block: Block | undefined;

  constructor(runtime: Runtime, access: DataAccess, block: Block | undefined) {
    super(runtime, access);
    this.#block = block;
  }

  plan(): undefined {
    this.runtime.planner.adopt(this.data, this.#block);
    return undefined;
  }

  override toString(): string {
    return `set() of ${this.data}`;
  }
}

export class CloseJob extends DataJob {
  plan(): undefined {
    this.runtime.planner.free(this.data);
    return undefined;
  }

  override toString(): string {
    return `close() of ${this.data}`;
  }
}
