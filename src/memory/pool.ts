import { addon } from '../../native/binding.js';
import { ExecPlaceError, explained, hasCode } from '../../native/errors.js';
import type { DataPlace } from '../../places/data-place.js';
import { MarkSet } from '../issue/mark-set.js';
import type { Station } from '../issue/station.js';
import type { Stats } from '../stats.js';
import { Block, type Slab } from './block.js';
import { BlockCache } from './block-cache.js';

const MIB = 2 ** 20;

/** Small blocks share slabs of this size, since each call of the driver costs 100 µs or more. */
const SHARED_SLAB_BYTES = 2 * MIB;

/** As the driver aligns its own allocations. */
const ALIGNMENT = 256;

function roundUp(bytes: number, step: number): number {
  return Math.ceil(bytes / step) * step;
}

/** Eight sizes to each doubling. */
function sizeClassOf(bytes: number): number {
  return roundUp(bytes, Math.min(Math.max(2 ** Math.floor(Math.log2(bytes)) / 8, ALIGNMENT), 32 * MIB));
}

/** The memory of one data place: slabs, and a cache of their free blocks by size. */
export class Pool {
  readonly place: DataPlace;
  readonly #limit: number;
  readonly #stats: Stats;
  readonly #slabs = new Set<Slab>();
  readonly #caches = new Map<number, BlockCache>();
  readonly #sharedBytes: number;
  #shared: Slab | undefined;
  #bytes = 0;

  constructor(place: DataPlace, limit: number, stats: Stats) {
    this.place = place;
    this.#limit = limit;
    this.#sharedBytes = Math.min(SHARED_SLAB_BYTES, Math.floor(limit / 16));
    this.#stats = stats;
  }

  /** Only a device block can come with an unfinished fence, so the host may write to any other at once. */
  take(bytes: number, station: Station | undefined): Block {
    const block = this.#find(bytes, station);
    block.slab.inUse++;
    return block;
  }

  #find(bytes: number, station: Station | undefined): Block {
    const size = sizeClassOf(bytes);
    const cache = this.#caches.get(size);
    const mayBeBusy = this.place.kind === 'device' && station !== undefined;
    const cached = cache?.takeIdle() ?? (mayBeBusy ? cache?.takeOwn(station) : undefined);
    try {
      return cached ?? this.#carve(size, station);
    } catch (error) {
      // Under pressure it is better to wait for another place, or to do without the rounding.
      if (!hasCode(error, 'OUT_OF_MEMORY')) throw error;
      const exact = roundUp(bytes, ALIGNMENT);
      return (mayBeBusy ? cache?.takeAny() : undefined) ?? this.#cut(this.#allocate(exact, station), exact);
    }
  }

  recycle(block: Block): void {
    block.slab.inUse--;
    const cache = this.#caches.get(block.bytes) ?? new BlockCache();
    cache.put(block);
    this.#caches.set(block.bytes, cache);
  }

  #carve(size: number, station: Station | undefined): Block {
    if (size > this.#sharedBytes / 8) return this.#cut(this.#allocate(size, station), size);
    if (!this.#shared || this.#shared.carved + size > this.#shared.bytes)
      this.#shared = this.#allocate(this.#sharedBytes, station);
    return this.#cut(this.#shared, size);
  }

  #cut(slab: Slab, size: number): Block {
    slab.carved += size;
    return new Block(this, slab, slab.info.address + slab.carved - size, size);
  }

  #allocate(bytes: number, station: Station | undefined): Slab {
    try {
      if (this.#bytes + bytes > this.#limit) {
        throw new ExecPlaceError('OUT_OF_MEMORY', `memoryLimit is ${this.#limit} bytes`);
      }
      const info =
        this.place.kind === 'host'
          ? addon.allocateHost(bytes)
          : addon.allocateDevice(
              bytes,
              this.place.device ?? station?.place.device ?? 0,
              this.place.kind === 'managed',
            );
      const slab = { info, bytes, carved: 0, inUse: 0 };
      this.#slabs.add(slab);
      this.#account(bytes);
      return slab;
    } catch (error) {
      throw explained(`${bytes} bytes of ${this.place} are not to be had, with ${this.#bytes} held`, error);
    }
  }

  get hasUnusedSlab(): boolean {
    return [...this.#slabs].some((slab) => slab.inUse === 0);
  }

  /** Frees the slabs that hold only cached blocks, once the work that used them is over. */
  async trim(): Promise<void> {
    const fence = new MarkSet();
    for (const cache of this.#caches.values()) {
      for (const block of cache.takeAll()) {
        if (block.slab.inUse > 0) cache.put(block);
        else fence.addAll(block.fence);
      }
    }
    await this.#free(
      [...this.#slabs].filter((slab) => slab.inUse === 0),
      fence,
    );
  }

  /** Frees everything. No work may be in flight. */
  async close(): Promise<void> {
    this.#caches.clear();
    await this.#free([...this.#slabs], new MarkSet());
  }

  async #free(slabs: Slab[], fence: MarkSet): Promise<void> {
    if (slabs.length === 0) return;
    for (const slab of slabs) this.#slabs.delete(slab);
    if (this.#shared && !this.#slabs.has(this.#shared)) this.#shared = undefined;
    await fence.completion();
    await addon.freeSlabs(slabs.map((slab) => slab.info.handle));
    for (const slab of slabs) this.#account(-slab.bytes);
  }

  #account(bytes: number): void {
    this.#bytes += bytes;
    if (this.place.kind === 'host') return;
    this.#stats.deviceBytes += bytes;
    this.#stats.peakDeviceBytes = Math.max(this.#stats.peakDeviceBytes, this.#stats.deviceBytes);
  }
}
