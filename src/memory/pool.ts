import { addon } from '../../native/binding.js';
import { ExecPlaceError, explained } from '../../native/errors.js';
import type { DataPlace } from '../../places/data-place.js';
import { MarkSet } from '../issue/mark-set.js';
import type { Station } from '../issue/station.js';
import type { Stats } from '../stats.js';
import { Block, type Slab } from './block.js';

const MIB = 2 ** 20;

/** Blocks of up to half this size share a slab, since each call of the driver costs 100 µs or more. */
const SHARED_SLAB_BYTES = 2 * MIB;

/** With this many blocks of a size in flight, copies and kernels overlap already, and more would only grow. */
const ENOUGH_IN_FLIGHT = 4;

/** Blocks mostly become idle in the order of their release, so only the oldest are worth a look. */
const MOST_LOOKS = 16;

/** Eight sizes to each doubling, in multiples of the 256 bytes to which the driver aligns. */
function sizeClassOf(bytes: number): number {
  const step = Math.min(Math.max(2 ** Math.floor(Math.log2(bytes)) / 8, 256), 32 * MIB);
  return Math.ceil(bytes / step) * step;
}

/** The memory of one data place: slabs, and a cache of their free blocks by size. */
export class Pool {
  readonly place: DataPlace;
  readonly #limit: number;
  readonly #stats: Stats;
  readonly #slabs = new Set<Slab>();
  /** Each size's blocks, in the order of their release. */
  readonly #cache = new Map<number, Set<Block>>();
  #shared: Slab | undefined;
  #bytes = 0;

  constructor(place: DataPlace, limit: number, stats: Stats) {
    this.place = place;
    this.#limit = limit;
    this.#stats = stats;
  }

  /** Only a device block can come with an unfinished fence, so the host may write to any other at once. */
  take(bytes: number, station: Station | undefined): Block {
    const size = sizeClassOf(bytes);
    const block = this.#takeCached(size, station) ?? this.#carve(size, station);
    block.slab.inUse++;
    return block;
  }

  recycle(block: Block): void {
    block.slab.inUse--;
    const cached = this.#cache.get(block.bytes) ?? new Set();
    this.#cache.set(block.bytes, cached.add(block));
  }

  #takeCached(size: number, station: Station | undefined): Block | undefined {
    const cached = this.#cache.get(size);
    if (!cached) return undefined;
    const mayQueue = this.place.kind === 'device' && cached.size >= ENOUGH_IN_FLIGHT;
    let found: Block | undefined;
    let looks = 0;
    for (const block of cached) {
      if (block.isIdle) {
        found = block;
        break;
      }
      // Never behind another place's work.
      if (
        mayQueue &&
        block.fence.toArray().every((mark) => mark.isComplete || mark.track.station === station)
      )
        found ??= block;
      if (++looks === MOST_LOOKS) break;
    }
    if (found) cached.delete(found);
    return found;
  }

  #carve(size: number, station: Station | undefined): Block {
    let slab = this.#shared;
    if (size > SHARED_SLAB_BYTES / 2) {
      slab = this.#allocate(size, station);
    } else if (!slab || slab.carved + size > slab.bytes) {
      slab = this.#allocate(Math.max(size, Math.min(SHARED_SLAB_BYTES, this.#limit - this.#bytes)), station);
      this.#shared = slab;
    }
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
    for (const cached of this.#cache.values()) {
      for (const block of cached) {
        if (block.slab.inUse > 0) continue;
        cached.delete(block);
        fence.addAll(block.fence);
      }
    }
    await this.#free(
      [...this.#slabs].filter((slab) => slab.inUse === 0),
      fence,
    );
  }

  /** Frees everything. No work may be in flight. */
  async close(): Promise<void> {
    this.#cache.clear();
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
