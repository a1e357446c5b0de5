import { constants } from 'node:buffer';
import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Core } from '../../core/core.js';
import type { Element, ElementArray } from '../../core/data/element-types.js';
import type { Instance } from '../../core/data/instance.js';
import type { LogicalData } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import { forData } from '../../core/plan/transfers.js';
import { Continuation, PLANNED, type PlanResult, RetryAfter } from '../../core/plan-result.js';
import type { Block } from '../../device/memory/block.js';
import type { ErrorScope } from '../../support/failure.js';

export type GetParts = Pick<
  Core,
  'externalWaits' | 'host' | 'hostFills' | 'memory' | 'planner' | 'residency' | 'sequencer' | 'transfers'
>;

const host = DataPlace.host();

/** Filling a new array of this size would block the event loop for a millisecond. */
const LARGE_BYTES = 4 * 2 ** 20;

/** An array for a `get` to fill. A large one is not cleared first, which would take this thread as long as a copy. */
export function newTarget({ array, bytes: size }: Element, length: number): ElementArray {
  const bytes = size * length;
  if (bytes < LARGE_BYTES || bytes > constants.MAX_LENGTH) return new array(length);
  return new array(Buffer.allocUnsafeSlow(bytes).buffer, 0, length);
}

/**
 * The action of a `get` of one piece. The job retires as soon as the download is planned, so later tasks need not wait
 * for the event loop. It keeps the host block until `conclude` has copied the contents into the target array.
 */
export class Get implements Action {
  readonly scope: ErrorScope | undefined;
  readonly #core: GetParts;
  readonly #data: LogicalData;
  readonly #target: ElementArray;
  /** Whether the program has yet to see the target, and so cannot detach it while another thread fills it. */
  readonly #isTargetNew: boolean;
  readonly #bytes: number;
  /** In bytes: into the data, and once the job is planned, into the block. */
  #offset: number;
  #block: Block | undefined;

  constructor(core: GetParts, data: LogicalData, offset: number, target: ElementArray, isTargetNew: boolean) {
    this.scope = data.scope;
    this.#core = core;
    this.#data = data;
    this.#offset = offset;
    this.#target = target;
    this.#isTargetNew = isTargetNew;
    this.#bytes = target.byteLength;
  }

  plan(job: Job): PlanResult {
    const { externalWaits, planner } = this.#core;
    const { coherence } = this.#data;
    // Adopted host memory is read in place, so no copy would wait for the streams that `startAfter` has named.
    if (coherence.instanceAt(host)?.isAdopted && !externalWaits.isComplete)
      return new RetryAfter(externalWaits.completion());

    if (this.#bytes === 0) {
      job.endsAt = coherence.writer;
    } else if (this.#readsHostInstance) {
      planner.acquire(job.accesses, host, forData);
      const instance = coherence.instanceAt(host) as Instance;
      job.endsAt = coherence.readinessOf(instance);
      this.#keep(instance.block);
    } else {
      return this.#planPart(job);
    }
    return PLANNED;
  }

  /** An instance holds all of the data, so a `get` of only a part neither makes one nor refreshes one. */
  get #readsHostInstance(): boolean {
    const { coherence, bytes, whole } = this.#data;
    const instance = coherence.instanceAt(host);
    return instance ? instance.isValid || this.#bytes === bytes : this.#bytes === whole.bytes;
  }

  /** Brings the wanted bytes into a block of their own. */
  #planPart(job: Job): PlanResult {
    const { hostFills, memory, planner, transfers } = this.#core;
    const pattern = this.#data.coherence.fill;
    const bytes = this.#bytes;
    const block = planner.takeScratch(memory.poolAt(host), bytes);
    try {
      const filling = pattern && hostFills.write([{ block, bytes, pattern }]);
      if (!pattern) job.endsAt = transfers.copyInto(block, this.#data, this.#offset, bytes, forData, false);
      block.fence.add(job.endsAt);
      this.#offset = 0;
      this.#keep(block);
      return filling ? new Continuation(filling) : PLANNED;
    } finally {
      // This takes effect when the get ends.
      block.release();
    }
  }

  #keep(block: Block): void {
    this.#core.residency.beginGet(block);
    this.#block = block;
  }

  #letGo(block: Block): void {
    this.#core.residency.endGet(block);
    this.#core.sequencer.retryMemoryWaiters();
  }

  conclude(hasFailed: boolean): Promise<void> | undefined {
    const block = this.#block;
    if (block && !hasFailed && this.#suitsAnotherThread) return this.#copyOutLater(block);
    const isIntact = this.#target.byteLength === this.#bytes;
    if (block && isIntact && !hasFailed) addon.copyOut(block.address + this.#offset, this.#target);
    if (block) this.#letGo(block);
    if (isIntact || hasFailed) return undefined;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `${this.describe()} failed: its array was detached or resized`,
    );
  }

  /** Whether to copy the result out on another thread. That keeps the block until the event loop turns. */
  get #suitsAnotherThread(): boolean {
    return this.#isTargetNew && this.#bytes >= LARGE_BYTES && !this.#core.memory.isHostShort;
  }

  async #copyOutLater(block: Block): Promise<void> {
    await this.#core.host.copies.run(async () => {
      try {
        await addon.copyOutLater(block.slab.info.handle, block.address + this.#offset, this.#target);
      } finally {
        this.#letGo(block);
      }
    });
  }

  describe(): string {
    return `The get() of ${this.#data}`;
  }
}
