import { addon, type SlabInfo } from '../../native/binding.js';
import type { DataPlace } from '../../places/data-place.js';
import { MarkSet } from '../issue/mark-set.js';

export interface Slab {
  readonly info: SlabInfo;
  readonly bytes: number;
  /** How much of it has been cut into blocks. */
  carved: number;
  /** Its blocks that are not in the cache. */
  inUse: number;
}

interface Pool {
  readonly place: DataPlace;
  recycle(block: Block): void;
}

/** Recycles a block once JavaScript can no longer reach its view, be it through an `fs.write` under way. */
const viewed = new FinalizationRegistry<Block>((block) => block.release());

/** A piece of a slab. */
export class Block {
  readonly slab: Slab;
  readonly place: DataPlace;
  readonly address: number;
  readonly bytes: number;
  /** Work that must finish before the block is next written. */
  readonly fence = new MarkSet();
  /** The `get`s that have yet to read it. */
  borrowers = 0;

  readonly #pool: Pool;
  #buffer: ArrayBuffer | undefined;
  #isReleased = false;
  /** Once a view is detached, as a byte stream does, there is no telling when its memory is out of reach. */
  #hasEscaped = false;

  constructor(pool: Pool, slab: Slab, address: number, bytes: number) {
    this.#pool = pool;
    this.slab = slab;
    this.place = pool.place;
    this.address = address;
    this.bytes = bytes;
  }

  get isIdle(): boolean {
    return this.fence.toArray().every((mark) => mark.isComplete);
  }

  view(bytes: number): ArrayBuffer {
    this.#noticeEscape();
    this.#buffer ??= addon.view(this.slab.info.handle, this.address, bytes);
    return this.#buffer;
  }

  giveBack(): void {
    if (--this.borrowers === 0 && this.#isReleased) this.release();
  }

  release(): void {
    this.#isReleased = this.borrowers > 0;
    if (this.#isReleased) return;
    this.#noticeEscape();
    if (this.#hasEscaped) return;
    if (this.#buffer) viewed.register(this.#buffer, this);
    else this.#pool.recycle(this);
    this.#buffer = undefined;
  }

  #noticeEscape(): void {
    if (this.#buffer?.byteLength !== 0) return;
    this.#hasEscaped = true;
    this.#buffer = undefined;
  }
}
