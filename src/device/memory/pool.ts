import { addon } from '../../../native/binding.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { Stats } from '../../support/stats.js';
import { Outstanding } from '../streams/outstanding.js';
import { SyncPointSet } from '../streams/sync-point-set.js';
import type { StreamOwner } from '../streams/vector-clock.js';
import { AllocationFailure } from './allocation-failure.js';
import { Block, type BlockOwner, newSlab, type Slab } from './block.js';
import { BlockCache } from './block-cache.js';
import type { Limit } from './limits.js';
import { leastSizeOf, sizeClassOf } from './sizes.js';
import type { Source } from './source.js';

/** Small blocks share slabs of this size, since each allocation from the driver costs 100 µs or more. */
const SHARED_SLAB_BYTES = 2 * 2 ** 20;

export interface TakeOptions {
  /** The place that will use the block first. Undefined for the host. */
  readonly user?: StreamOwner | undefined;
  /** Whether that first use is preemptible work. */
  readonly isPreemptible?: boolean | undefined;
  /** Gives the block a slab of its own, with no rounding to a size class. It is the last resort of a job that barely fits. */
  readonly exactFit?: boolean;
}

/** The memory of one data place: slabs, and a cache of their free blocks by size. */
export class Pool implements BlockOwner {
  readonly place: DataPlace;
  readonly limit: Limit;

  readonly #source: Source;
  readonly #stats: Stats;
  readonly #slabs = new Set<Slab>();
  readonly #caches = new Map<number, BlockCache>();
  readonly #sharedSlabBytes: number;
  /** The slab that small blocks are being carved from. */
  #sharedSlab: Slab | undefined;
  #heldBytes = 0;
  #unusedBytes = 0;
  /** The bytes of the blocks that are taken and not released. */
  #liveBytes = 0;
  /** How much external memory V8 has been told of. */
  #declaredBytes = 0;
  /** Host memory that no longer counts against the limit: it is being unpinned, or only an uncollected view keeps it. */
  #leavingBytes = 0;
  /** Host blocks that are released, and that a copy in flight still uses. */
  readonly #drainingBytes = new Outstanding();
  readonly #frees = new Set<Promise<void>>();

  constructor(place: DataPlace, limit: Limit, source: Source, stats: Stats) {
    this.place = place;
    this.limit = limit;
    this.#source = source;
    this.#sharedSlabBytes = Math.min(SHARED_SLAB_BYTES, Math.floor(limit.bytes / 16));
    this.#stats = stats;
  }

  /** The bytes of all its slabs. */
  get heldBytes(): number {
    return this.#heldBytes;
  }

  get liveBytes(): number {
    return this.#liveBytes;
  }

  /** The bytes of the slabs whose blocks are all cached, which `trim` would free. */
  get unusedBytes(): number {
    return this.#unusedBytes;
  }

  /**
   * Gives a block, or throws an `AllocationFailure`. Only a device block can come with an unfinished fence, so the host
   * may write to any other block at once.
   */
  take(bytes: number, options: TakeOptions = {}): Block {
    const block = this.#find(bytes, options);
    if (block.slab.inUse++ === 0) this.#unusedBytes -= block.slab.bytes;
    this.#liveBytes += block.bytes;
    const inUse = this.#liveBytes + this.#leavingBytes;
    if (inUse > this.#declaredBytes) this.#declare(inUse + SHARED_SLAB_BYTES);
    return block;
  }

  /** The error for a request of that many bytes. `headroom` is undefined if the source refused it. */
  failure(
    bytes: number,
    headroom: number | undefined,
    reason: string,
    options?: ErrorOptions,
  ): AllocationFailure {
    const state = `${this.#liveBytes} bytes live and ${this.#heldBytes} held`;
    const message = `${bytes} bytes of ${this.place} are not to be had, with ${state}: ${reason}`;
    return new AllocationFailure(headroom, message, options);
  }

  /** Whether uploads in flight, and `queuedBytes` that wait outside the pool, take at most half of its free room. */
  hasRoomToStage(queuedBytes: number): boolean {
    return 2 * (this.#drainingBytes.total + queuedBytes) <= Math.max(this.limit.bytes - this.#liveBytes, 0);
  }

  #find(bytes: number, { user, isPreemptible = false, exactFit = false }: TakeOptions): Block {
    const least = leastSizeOf(bytes);
    const size = exactFit ? least : sizeClassOf(bytes);
    const sharesSlab = size <= this.#sharedSlabBytes / 8 && !exactFit;
    const cache = this.#caches.get(size);
    const mayBeBusy = this.place.kind === 'device';
    const cached = cache?.takeIdle() ?? (mayBeBusy && user ? cache?.takeOwn(user, isPreemptible) : undefined);
    try {
      return (
        cached ?? this.#carve(sharesSlab ? this.#sharedSlabFor(size, user) : this.#allocate(size, user), size)
      );
    } catch (error) {
      // Rather than fail, take a block that another place is still using, or do without the rounding.
      if (!(error instanceof AllocationFailure)) throw error;
      const unrounded = this.#caches.get(least);
      const busy = mayBeBusy ? (cache?.takeAny() ?? unrounded?.takeAny()) : unrounded?.takeIdle();
      if (!busy && least === size && !sharesSlab) throw error;
      return busy ?? this.#carve(this.#allocate(least, user), least);
    }
  }

  setAside({ bytes }: Block): void {
    this.#liveBytes -= bytes;
    this.#leavingBytes += bytes;
  }

  recycle(block: Block, wasSetAside: boolean): void {
    if (wasSetAside) this.#leavingBytes -= block.bytes;
    else this.#liveBytes -= block.bytes;
    if (!this.#slabs.has(block.slab)) return;
    if (--block.slab.inUse === 0) this.#unusedBytes += block.slab.bytes;
    const cache = this.#caches.get(block.bytes) ?? new BlockCache();
    cache.put(block);
    this.#caches.set(block.bytes, cache);
    if (this.place.kind !== 'host') return;
    for (const point of block.fence.toArray())
      this.#drainingBytes.add(point, Math.ceil(block.bytes / block.fence.size));
    if (this.#headroom < 0) this.#freeIdleSlabs();
  }

  #sharedSlabFor(size: number, user: StreamOwner | undefined): Slab {
    if (!this.#sharedSlab || this.#sharedSlab.carved + size > this.#sharedSlab.bytes)
      this.#sharedSlab = this.#allocate(this.#sharedSlabBytes, user);
    return this.#sharedSlab;
  }

  #carve(slab: Slab, size: number): Block {
    slab.carved += size;
    return new Block(this, slab, slab.info.address + slab.carved - size, size);
  }

  get #headroom(): number {
    return this.limit.bytes - this.#heldBytes + this.#leavingBytes;
  }

  #allocate(bytes: number, user: StreamOwner | undefined): Slab {
    if (bytes > this.#headroom && this.place.kind === 'host') this.#freeIdleSlabs();
    if (bytes > this.#headroom) throw this.failure(bytes, this.#headroom, this.limit.reason);
    const info = this.#source.allocate(this.place, bytes, this.place.device ?? user?.place.device ?? 0);
    if ('reason' in info) throw this.failure(bytes, undefined, info.reason, info.options);
    const slab = newSlab(info, bytes);
    this.#slabs.add(slab);
    this.#unusedBytes += bytes;
    this.#account(bytes);
    return slab;
  }

  /** A synchronous trim of host memory, for `set`, which cannot wait. The slabs stop counting before they are freed. */
  #freeIdleSlabs(): void {
    if (this.#unusedBytes === 0) return;
    const busy = new Set(this.#cached().flatMap((block) => (block.isIdle ? [] : block.slab)));
    const slabs = [...this.#slabs].filter((slab) => slab.inUse === 0 && !busy.has(slab));
    const bytes = slabs.reduce((sum, slab) => sum + slab.bytes, 0);
    this.#leavingBytes += bytes;
    this.#free(slabs, new SyncPointSet(), () => {
      this.#leavingBytes -= bytes;
    });
  }

  #cached(): Block[] {
    return [...this.#caches.values()].flatMap((cache) => cache.toArray());
  }

  /** Whether the pool could give more after a `trim`. */
  get canTrim(): boolean {
    if (this.#unusedBytes > 0 || this.#frees.size > 0) return true;
    return this.place.kind !== 'device' && this.#cached().some((block) => !block.isIdle);
  }

  /** Frees the slabs that hold only cached blocks, once the work that used them is over. It waits for earlier frees. */
  async trim(): Promise<void> {
    const fence = new SyncPointSet();
    for (const block of this.#cached()) {
      if (block.slab.inUse === 0 || this.place.kind !== 'device') fence.addAll(block.fence);
    }
    const unused = [...this.#slabs].filter((slab) => slab.inUse === 0);
    this.#free(unused, fence);
    await Promise.all([fence.completion(), ...this.#frees]);
  }

  /** Frees everything. No work may be in flight. */
  async close(): Promise<void> {
    this.#free([...this.#slabs], new SyncPointSet());
    await Promise.all(this.#frees);
  }

  #free(slabs: Slab[], fence: SyncPointSet, onFreed?: () => void): void {
    if (slabs.length === 0) return;
    for (const slab of slabs) {
      this.#slabs.delete(slab);
      if (slab.inUse === 0) this.#unusedBytes -= slab.bytes;
    }
    if (this.#sharedSlab && !this.#slabs.has(this.#sharedSlab)) this.#sharedSlab = undefined;
    for (const [size, cache] of this.#caches) {
      if (cache.keepOnly(({ slab }) => this.#slabs.has(slab)) === 0) this.#caches.delete(size);
    }

    const freed: Promise<void> = fence
      .completion()
      .then(() => this.#source.free(this.place, slabs))
      .then(() => {
        for (const slab of slabs) this.#account(-slab.bytes);
        onFreed?.();
        this.#frees.delete(freed);
      });
    this.#frees.add(freed);
  }

  /**
   * V8 is told the peak of the bytes in use, so that it collects forgotten data as that grows. It is not told of the
   * cache: each 64 MiB of that would cost a full collection, which could free none of it.
   */
  #declare(bytes: number): void {
    const change = Math.min(bytes, this.#heldBytes) - this.#declaredBytes;
    this.#declaredBytes += change;
    if (change !== 0) addon.adjustExternalMemory(change);
  }

  #account(bytes: number): void {
    this.#heldBytes += bytes;
    this.#declare(this.#declaredBytes);
    const stats = this.#stats;
    if (this.place.kind === 'host') {
      stats.hostBytes += bytes;
    } else {
      stats.deviceBytes += bytes;
      stats.peakDeviceBytes = Math.max(stats.peakDeviceBytes, stats.deviceBytes);
    }
  }
}
