import { addon, type SlabInfo } from '../../../native/binding.js';
import type { DataPlace } from '../../../places/data-place.js';
import { MarkSet } from '../streams/sync-point-set.js';

export interface Slab {
  readonly info: SlabInfo;
  readonly bytes: number;
  /** How much of it has been cut into blocks. */
  carved: number;
  /** Its blocks that are not in the cache. */
  inUse: number;
  /** The ends of Python's holds on its blocks. */
  readonly keepers: Set<Promise<unknown>>;
}

export function newSlab(info: SlabInfo, bytes: number): Slab {
  return { info, bytes, carved: 0, inUse: 0, keepers: new Set() };
}

interface Pool {
  readonly place: DataPlace;
  setAside?(block: Block): void;
  recycle(block: Block, wasSetAside: boolean): void;
}

/** Recycles a block once JavaScript can no longer reach its view, be it through an `fs.write` under way. */
const viewed = new FinalizationRegistry<() => void>((recycle) => recycle());

/** A piece of a slab. */
export class Block {
  readonly slab: Slab;
  readonly place: DataPlace;
  readonly address: number;
  readonly bytes: number;
  /** Work that must finish before the block is next written. */
  readonly fence = new MarkSet();
  /** The `get`s that have yet to read it, or a slice of it. */
  borrowers = 0;

  readonly #pool: Pool;
  #slicedFrom: Block | undefined;
  #buffer: ArrayBuffer | undefined;
  /** It was released while a `get` or Python still had it, and is released again at the end of each. */
  #isReleaseDue = false;
  /** Python's holds on it, each with what asks for its end. Undefined for one that has been asked. */
  #keepers: Map<object, (() => void) | undefined> | undefined;
  #onRead: (() => void)[] | undefined;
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
    return this.fence.isComplete;
  }

  /** Some of its bytes, with a fence and borrowers of their own. A slice is never viewed, kept or released. */
  slice(offset: number, bytes: number): Block {
    const slice = new Block(this.#pool, this.slab, this.address + offset, bytes);
    slice.#slicedFrom = this;
    return slice;
  }

  view(bytes: number): ArrayBuffer {
    this.#noticeEscape();
    this.#buffer ??= addon.view(this.slab.info.handle, this.address, bytes);
    return this.#buffer;
  }

  /** What a write in place has to wait for: the `get`s that have yet to read it, if there are any. */
  pendingReads(): Promise<void> | undefined {
    if (this.borrowers === 0) return undefined;
    return new Promise((resolve) => {
      this.#onRead ??= [];
      this.#onRead.push(resolve);
    });
  }

  borrow(): void {
    this.#slicedFrom?.borrow();
    this.borrowers++;
  }

  giveBack(): void {
    this.#slicedFrom?.giveBack();
    if (--this.borrowers > 0) return;
    for (const resolve of this.#onRead?.splice(0) ?? []) resolve();
    if (this.#isReleaseDue) this.release();
  }

  /** Keeps the block from being used again until `ended`. A release calls `onRelease` to bring that about. */
  keepUntil(ended: Promise<unknown>, onRelease?: () => void): void {
    this.#keepers ??= new Map();
    this.#keepers.set(ended, onRelease);
    this.slab.keepers.add(ended);
    ended.then(() => {
      this.slab.keepers.delete(ended);
      this.#keepers?.delete(ended);
      if (this.#isReleaseDue) this.release();
    });
  }

  release(): void {
    for (const [keeper, onRelease] of this.#keepers ?? []) {
      this.#keepers?.set(keeper, undefined);
      onRelease?.();
    }
    this.#isReleaseDue = this.borrowers > 0 || Boolean(this.#keepers?.size);
    if (this.#isReleaseDue) return;
    this.#noticeEscape();
    const buffer = this.#buffer;
    this.#buffer = undefined;
    if (!buffer && !this.#hasEscaped) {
      this.#pool.recycle(this, false);
      return;
    }
    this.#pool.setAside?.(this);
    if (buffer && !this.#hasEscaped) viewed.register(buffer, this.#recycleAfterView.bind(this));
  }

  #recycleAfterView(): void {
    this.#pool.recycle(this, true);
  }

  #noticeEscape(): void {
    if (this.#buffer?.byteLength !== 0) return;
    this.#hasEscaped = true;
    this.#buffer = undefined;
  }
}
