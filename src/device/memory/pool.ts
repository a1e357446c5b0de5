import { addon } from '../../../native/binding.js';
import { hasCode, sameCauseAs } from '../../../native/errors.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { DataState } from '../../core/data/logical-data.js';
import type { Stats } from '../../support/stats.js';
import { Outstanding } from '../streams/outstanding.js';
import type { Station } from '../streams/place-runtime.js';
import { MarkSet } from '../streams/sync-point-set.js';
import { Shortage } from './allocation-failure.js';
import { Block, newSlab, type Slab } from './block.js';
import { BlockCache } from './block-cache.js';
import type { Limit } from './limits.js';
import { leastSizeOf, sizeClassOf } from './sizes.js';
import type { Source } from './source.js';

/** Small blocks share slabs of this size, since each call of the driver costs 100 µs or more. */
const SHARED_SLAB_BYTES = 2 * 2 ** 20;

/** The memory of one data place: slabs, and a cache of their free blocks by size. */
export class Pool {
  readonly place: DataPlace;
  /** The data that has one of its blocks. */
  readonly residents = new Set<DataState>();
  /** Held from the source, and the part of that in slabs that hold only cached blocks. */
  bytes = 0;
  unusedBytes = 0;
  /** Bodies under way that keep some of its blocks from being evicted. */
  briefPins = 0;
  /** What `set`s keep outside the pool until they can write in place. */
  waitingBytes = 0;
  /** Whether jobs are waiting for its memory. */
  hasLine = false;
  /** Each block gets a slab of its own, with no rounding. It is the last resort for a job that barely fits. */
  isFrugal = false;

  readonly #limit: Limit;
  readonly #source: Source;
  readonly #stats: Stats;
  readonly #slabs = new Set<Slab>();
  readonly #caches = new Map<number, BlockCache>();
  readonly #sharedBytes: number;
  #shared: Slab | undefined;
  #liveBytes = 0;
  #declaredBytes = 0;
  /** Host memory that is on its way out: being unpinned, or kept only by a view that awaits collection. */
  #leavingBytes = 0;
  readonly #draining = new Outstanding();
  readonly #freeing = new Set<Promise<void>>();

  constructor(place: DataPlace, limit: Limit, source: Source, stats: Stats) {
    this.place = place;
    this.#limit = limit;
    this.#source = source;
    this.#sharedBytes = Math.min(SHARED_SLAB_BYTES, Math.floor(limit.bytes / 16));
    this.#stats = stats;
  }

  /**
   * Throws a `Shortage`. Only a device block can come with an unfinished fence, so the host may write to any other at
   * once. `station` is where the block will be used first.
   */
  take(bytes: number, station: Station | undefined): Block {
    const block = this.#find(bytes, station);
    if (block.slab.inUse++ === 0) this.unusedBytes -= block.slab.bytes;
    this.#liveBytes += block.bytes;
    const inUse = this.#liveBytes + this.#leavingBytes;
    if (inUse > this.#declaredBytes) this.#declare(inUse + SHARED_SLAB_BYTES);
    return block;
  }

  /** Throws the `Shortage` that sends a job to the end of the line, if there is one. */
  checkNoLine(bytes: number): void {
    if (this.hasLine) throw this.#shortage(bytes, 0, 'earlier tasks are waiting for it');
  }

  /** Whether the blocks that are released and still in use on the GPU, and the `set`s that wait, leave ample room for more. */
  get hasRoomToStage(): boolean {
    return 2 * (this.#draining.total + this.waitingBytes) <= Math.max(this.#limit.bytes - this.#liveBytes, 0);
  }

  #find(bytes: number, station: Station | undefined): Block {
    const least = leastSizeOf(bytes);
    const size = this.isFrugal ? least : sizeClassOf(bytes);
    const cache = this.#caches.get(size);
    const mayBeBusy = this.place.kind === 'device';
    const cached = cache?.takeIdle() ?? (mayBeBusy && station ? cache?.takeOwn(station) : undefined);
    try {
      return cached ?? this.#carve(size, station);
    } catch (error) {
      // Under pressure it is better to wait for another place, or to do without the rounding.
      if (!(error instanceof Shortage)) throw error;
      const other = this.#caches.get(least);
      const busy = mayBeBusy ? (cache?.takeAny() ?? other?.takeAny()) : other?.takeIdle();
      if (!busy && least === size && !this.#isShared(size)) throw error;
      return busy ?? this.#cut(this.#allocate(least, station), least);
    }
  }

  /** For a released block that is recycled only once a view of it is collected, if ever. */
  setAside({ bytes }: Block): void {
    this.#liveBytes -= bytes;
    this.#leavingBytes += bytes;
  }

  recycle(block: Block, wasSetAside: boolean): void {
    if (wasSetAside) this.#leavingBytes -= block.bytes;
    else this.#liveBytes -= block.bytes;
    if (!this.#slabs.has(block.slab)) return;
    if (--block.slab.inUse === 0) this.unusedBytes += block.slab.bytes;
    const cache = this.#caches.get(block.bytes) ?? new BlockCache();
    cache.put(block);
    this.#caches.set(block.bytes, cache);
    if (this.place.kind !== 'host') return;
    for (const mark of block.fence.toArray())
      this.#draining.add(mark, Math.ceil(block.bytes / block.fence.size));
    if (this.#headroom < 0) this.#shedIdle();
  }

  #isShared(size: number): boolean {
    return size <= this.#sharedBytes / 8 && !this.isFrugal;
  }

  #carve(size: number, station: Station | undefined): Block {
    if (!this.#isShared(size)) return this.#cut(this.#allocate(size, station), size);
    if (!this.#shared || this.#shared.carved + size > this.#shared.bytes)
      this.#shared = this.#allocate(this.#sharedBytes, station);
    return this.#cut(this.#shared, size);
  }

  #cut(slab: Slab, size: number): Block {
    slab.carved += size;
    return new Block(this, slab, slab.info.address + slab.carved - size, size);
  }

  get #headroom(): number {
    return this.#limit.bytes - this.bytes + this.#leavingBytes;
  }

  #allocate(bytes: number, station: Station | undefined): Slab {
    if (bytes > this.#headroom && this.place.kind === 'host') this.#shedIdle();
    if (bytes > this.#headroom) throw this.#shortage(bytes, this.#headroom, this.#limit.reason);
    try {
      const device = this.place.device ?? station?.place.device ?? 0;
      const slab = newSlab(this.#source.allocate(this.place, bytes, device), bytes);
      this.#slabs.add(slab);
      this.unusedBytes += bytes;
      this.#account(bytes);
      return slab;
    } catch (error) {
      if (!hasCode(error, 'OUT_OF_MEMORY')) throw error;
      throw this.#shortage(bytes, undefined, error.message, sameCauseAs(error));
    }
  }

  #shortage(bytes: number, headroom: number | undefined, reason: string, options?: ErrorOptions): Shortage {
    const state = `${this.#liveBytes} bytes live and ${this.bytes} held`;
    const message = `${bytes} bytes of ${this.place} are not to be had, with ${state}: ${reason}`;
    return new Shortage(this, bytes, headroom, message, options);
  }

  /** A `set` cannot wait for a trim, so idle slabs stop counting at once. */
  #shedIdle(): void {
    if (this.unusedBytes === 0) return;
    const busy = new Set(this.#cached().flatMap((block) => (block.isIdle ? [] : block.slab)));
    const slabs = [...this.#slabs].filter((slab) => slab.inUse === 0 && !busy.has(slab));
    const bytes = slabs.reduce((sum, slab) => sum + slab.bytes, 0);
    this.#leavingBytes += bytes;
    this.#free(slabs, new MarkSet(), () => {
      this.#leavingBytes -= bytes;
    });
  }

  #cached(): Block[] {
    return [...this.#caches.values()].flatMap((cache) => cache.toArray());
  }

  /** Whether `trim` would end with more memory to be had. */
  get canTrim(): boolean {
    if (this.unusedBytes > 0 || this.#freeing.size > 0) return true;
    return this.place.kind !== 'device' && this.#cached().some((block) => !block.isIdle);
  }

  /** Frees the slabs that hold only cached blocks, once the work that used them is over. It waits for earlier frees. */
  async trim(): Promise<void> {
    const fence = new MarkSet();
    for (const block of this.#cached()) {
      if (block.slab.inUse === 0 || this.place.kind !== 'device') fence.addAll(block.fence);
    }
    const unused = [...this.#slabs].filter((slab) => slab.inUse === 0);
    this.#free(unused, fence);
    await Promise.all([fence.completion(), ...this.#freeing]);
  }

  /** Frees everything. No work may be in flight. */
  async close(): Promise<void> {
    this.#free([...this.#slabs], new MarkSet());
    this.residents.clear();
    await Promise.all(this.#freeing);
  }

  #free(slabs: Slab[], fence: MarkSet, onFreed?: () => void): void {
    if (slabs.length === 0) return;
    for (const slab of slabs) {
      this.#slabs.delete(slab);
      if (slab.inUse === 0) this.unusedBytes -= slab.bytes;
    }
    if (this.#shared && !this.#slabs.has(this.#shared)) this.#shared = undefined;
    for (const [size, cache] of this.#caches) {
      if (cache.keepOnly(({ slab }) => this.#slabs.has(slab)) === 0) this.#caches.delete(size);
    }

    const freeing: Promise<void> = fence
      .completion()
      .then(() => this.#source.free(this.place, slabs))
      .then(() => {
        for (const slab of slabs) this.#account(-slab.bytes);
        onFreed?.();
        this.#freeing.delete(freeing);
      });
    this.#freeing.add(freeing);
  }

  /**
   * V8 hears of the most that has been in use, so that it collects forgotten data as that grows. If it heard of the
   * cache too, each 64 MiB of that would cost a full collection, which could free none of it.
   */
  #declare(bytes: number): void {
    const change = Math.min(bytes, this.bytes) - this.#declaredBytes;
    this.#declaredBytes += change;
    if (change !== 0) addon.adjustExternalMemory(change);
  }

  #account(bytes: number): void {
    this.bytes += bytes;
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
