// Where slabs come from: the driver and the system, or the user's allocator.
import { AsyncResource } from 'node:async_hooks';
import { addon, type Refusal, type SlabInfo } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { ContextPlace } from '../../../places/context-place.js';
import type { DataPlace } from '../../../places/data-place.js';
import { messageOf } from '../../../places/describing.js';
import { checkSynchronous, invalid, isHandle } from '../../../places/validation.js';
import type { Slab } from './block.js';
import { ALIGNMENT } from './sizes.js';

/** Supplies device memory in the driver's stead. Both are called with the device's primary context current. */
export interface Allocator {
  /** A multiple of 256, where no work is pending. Null or an exception says that there is no such memory. */
  allocate(bytes: number, place: DataPlace): bigint | null;
  /** Gets what `allocate` gave and was told, once no work uses the memory. */
  free(address: bigint, bytes: number, place: DataPlace): void;
}

export interface Source {
  /** `device` is the one that uses the memory first. */
  allocate(
    place: DataPlace,
    bytes: number,
    device: number,
  ): SlabInfo | (Refusal & { options?: ErrorOptions });
  free(place: DataPlace, slabs: readonly Slab[]): Promise<void>;
}

export const driverSource: Source = {
  allocate: (place, bytes, device) =>
    place.kind === 'host'
      ? addon.allocateHost(bytes)
      : addon.allocateDevice(bytes, device, place.kind === 'managed'),
  free: (_, slabs) => addon.freeSlabs(slabs.map(({ info }) => info.handle)),
};

export function checkAllocator(allocator: Allocator): Allocator {
  if (typeof allocator !== 'object' || allocator === null)
    throw invalid('allocator', 'an object with allocate() and free()', allocator);
  checkSynchronous('allocator.allocate', allocator.allocate);
  checkSynchronous('allocator.free', allocator.free);
  return allocator;
}

export class AllocatorSource implements Source {
  /** The user's `allocate` runs in the midst of planning. If it calls the scheduler, that must not start to plan again. */
  isAllocating = false;
  readonly #allocator: Allocator;
  /** The allocator serves all requests, so it runs in the async context in which the scheduler was made. */
  readonly #context = new AsyncResource('execplace');
  readonly #onFailure: (error: ExecPlaceError) => void;

  constructor(allocator: Allocator, onFailure: (error: ExecPlaceError) => void) {
    this.#allocator = allocator;
    this.#onFailure = onFailure;
  }

  allocate(place: DataPlace, bytes: number): ReturnType<Source['allocate']> {
    let address: unknown;
    this.isAllocating = true;
    try {
      address = this.#enter(place, () => this.#allocator.allocate(bytes, place));
    } catch (cause) {
      return { reason: `the allocator failed: ${messageOf(cause)}`, options: { cause } };
    } finally {
      this.isAllocating = false;
    }
    if (address === null) return { reason: 'the allocator has none' };
    if (isHandle(address)) {
      const { type, device, room } = addon.describeMemory(address);
      const fits = type === 'device' && device === place.device && room >= bytes;
      if (fits && Number(address) % ALIGNMENT === 0) return addon.borrowMemory(Number(address), undefined);
      if (address !== 0n) this.#giveBack(place, address, bytes);
    }
    const expected = `null, or the address of ${bytes} bytes of ${place} as a bigint that is a multiple of ${ALIGNMENT}`;
    throw invalid("The allocator's result", expected, address);
  }

  /** A slab goes back only once Python has dropped its tensors of it, even if the scheduler has closed by then. */
  async free(place: DataPlace, slabs: readonly Slab[]): Promise<void> {
    for (const { info, bytes, claims } of slabs) {
      const giveBack = () => this.#giveBack(place, BigInt(info.address), bytes);
      if (claims.size === 0) giveBack();
      else Promise.all(claims).then(giveBack);
    }
  }

  #giveBack(place: DataPlace, address: bigint, bytes: number): void {
    try {
      this.#enter(place, () => this.#allocator.free(address, bytes, place));
    } catch (cause) {
      const message = `The allocator failed to free ${bytes} bytes of ${place}: ${messageOf(cause)}`;
      this.#onFailure(new ExecPlaceError('TASK_FAILED', message, { cause }));
    }
  }

  #enter<Result>({ device }: DataPlace, call: () => Result): Result {
    return this.#context.runInAsyncScope(() =>
      ContextPlace.ofDevice(device as number).enter('The allocator', call),
    );
  }
}
