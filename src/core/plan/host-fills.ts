import { setImmediate } from 'node:timers';
import { addon } from '../../../native/binding.js';
import type { FillPattern } from '../../../native/commands.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { Block } from '../../device/memory/block.js';
import type { MemoryPools } from '../../device/memory/pools.js';
import { instanceFor } from '../data/accesses.js';
import type { Instance } from '../data/instance.js';
import type { DataAccess } from '../data/logical-data.js';
import type { HostCopies } from '../host-copies.js';
import { RetryAfter } from '../plan-result.js';
import type { Residency } from './residency.js';

/** A fill of up to this size takes less time than starting a thread. */
const SMALL_BYTES = 64 * 1024;

/** Larger fills may take this much in one turn of the event loop, which is about a millisecond. */
const BYTES_PER_TURN = 4 * 2 ** 20;

export interface Fill {
  readonly block: Block;
  readonly bytes: number;
  readonly pattern: FillPattern;
}

/** Writes data's `fill` into host and managed memory: at once if that is quick, and otherwise on another thread. */
export class HostFills {
  readonly #memory: MemoryPools;
  readonly #residency: Residency;
  readonly #copies: HostCopies;
  readonly #underWay = new Map<Instance, Promise<void>>();
  #bytesThisTurn = 0;

  constructor(memory: MemoryPools, residency: Residency, copies: HostCopies) {
    this.#memory = memory;
    this.#residency = residency;
    this.#copies = copies;
  }

  /**
   * Makes valid the instances that these accesses read, where that takes a fill by the host. If it has to wait for another
   * thread, it throws a `RetryAfter`. The delayed job blocks the data's writers until then.
   */
  fillInputs(accesses: readonly DataAccess[], usual: DataPlace): void {
    const inputs = new Map<Instance, DataAccess>();
    for (const access of accesses) {
      const instance = access.reads && access.coherence.fill ? instanceFor(access, usual) : undefined;
      if (!instance || instance.isValid || instance.place.kind === 'device') continue;
      const earlier = this.#underWay.get(instance);
      if (earlier) throw new RetryAfter(earlier);
      inputs.set(instance, access);
    }
    if (inputs.size === 0) return;

    const commit = () => {
      for (const [instance, { coherence }] of inputs) coherence.commitCopy(instance, undefined);
    };
    const filling = this.write(
      Array.from(inputs, ([{ block }, { data }]) => ({
        block,
        bytes: data.bytes,
        pattern: data.coherence.fill as FillPattern,
      })),
    );
    if (!filling) {
      commit();
      return;
    }
    // The outputs are retained too. Two jobs that each lost theirs to the other would take turns for ever.
    const release = this.#residency.retain(accesses, usual, 'brief');
    const over = filling.then(commit).finally(() => {
      for (const instance of inputs.keys()) this.#underWay.delete(instance);
      release();
    });
    for (const instance of inputs.keys()) this.#underWay.set(instance, over);
    throw new RetryAfter(over);
  }

  /** Gives undefined if the fills are done already. Otherwise the caller keeps the blocks until the promise settles. */
  write(fills: readonly Fill[]): Promise<void> | undefined {
    const numbers = Float64Array.from(
      fills.flatMap(({ block, bytes, pattern }) => [
        block.address,
        bytes,
        pattern[0] >>> 0,
        pattern[1] >>> 0,
      ]),
    );
    if (this.#suitsThisThread(fills.reduce((sum, { bytes }) => sum + bytes, 0))) {
      addon.fillHost(numbers);
      return undefined;
    }
    const slabs = fills.map(({ block }) => block.slab.info.handle);
    return this.#copies.run(() => addon.fillHostLater(numbers, slabs));
  }

  #suitsThisThread(bytes: number): boolean {
    if (bytes <= SMALL_BYTES || this.#memory.isHostShort) return true;
    if (this.#bytesThisTurn + bytes > BYTES_PER_TURN) return false;
    if (this.#bytesThisTurn === 0) setImmediate(this.#startTurn).unref();
    this.#bytesThisTurn += bytes;
    return true;
  }

  readonly #startTurn = (): void => {
    this.#bytesThisTurn = 0;
  };
}
