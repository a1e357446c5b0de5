import { addon, type SlabInfo } from '../../../native/binding.js';
import type { DataPlace } from '../../../places/data-place.js';
import { SyncPointSet } from '../streams/sync-point-set.js';

/** One allocation from the driver, the system or another library. */
export interface Slab {
  readonly info: SlabInfo;
  readonly bytes: number;
  /** Ordinary host memory of another library, which is never pinned and which a GPU cannot address. */
  readonly isPageable: boolean;
  /** How many of its bytes have been divided into blocks. */
  carved: number;
  /** How many of its blocks are outside the cache. */
  inUse: number;
  /** Python's claims on its blocks. Each promise resolves when its claim ends. */
  readonly claims: Set<Promise<unknown>>;
}

export function newSlab(info: SlabInfo, bytes: number, isPageable = false): Slab {
  return { info, bytes, isPageable, carved: 0, inUse: 0, claims: new Set() };
}

/** Where a block goes when it is released: its pool, or the adoption that it belongs to. */
export interface BlockOwner {
  readonly place: DataPlace;
  /** The block is released, but a JavaScript view of it may still be reachable. */
  setAside?(block: Block): void;
  /** Nothing on the host can reach the block any more. Its fence may be unfinished. */
  recycle(block: Block, wasSetAside: boolean): void;
}

/** Recycles a block once its view is collected. Until then something, such as an `fs.write` under way, may read it. */
const viewed = new FinalizationRegistry<() => void>((recycle) => recycle());

/** A range of a slab, which holds one instance of logical data. */
export class Block {
  readonly slab: Slab;
  readonly place: DataPlace;
  readonly address: number;
  readonly bytes: number;
  /** The GPU work that must finish before the block is next written. */
  readonly fence = new SyncPointSet();

  readonly #owner: BlockOwner;
  #slicedFrom: Block | undefined;
  #buffer: ArrayBuffer | undefined;
  /** How many `get`s have yet to copy out of the block, or out of a slice of it. */
  #gets = 0;
  #onGetsOver: (() => void)[] | undefined;
  /** Python's claims, each with the function that asks Python to end it. That is undefined once it has been called. */
  #claims: Map<object, (() => void) | undefined> | undefined;
  /** Whether `release` was called while a `get` or a claim remained. It is called again as each of them ends. */
  #isReleaseDeferred = false;
  /** Whether a view was detached, as a byte stream does. Its memory may then be reachable for ever. */
  #hasEscaped = false;

  constructor(owner: BlockOwner, slab: Slab, address: number, bytes: number) {
    this.#owner = owner;
    this.slab = slab;
    this.place = owner.place;
    this.address = address;
    this.bytes = bytes;
  }

  get isIdle(): boolean {
    return this.fence.isComplete;
  }

  /** A part of the block, with its own fence and its own count of `get`s. A slice is never viewed, claimed or released. */
  slice(offset: number, bytes: number): Block {
    const slice = new Block(this.#owner, this.slab, this.address + offset, bytes);
    slice.#slicedFrom = this;
    return slice;
  }

  view(bytes: number): ArrayBuffer {
    this.#noticeEscape();
    this.#buffer ??= addon.view(this.slab.info.handle, this.address, bytes);
    return this.#buffer;
  }

  get hasPendingGets(): boolean {
    return this.#gets > 0;
  }

  /** Resolves once no `get` needs the contents, so that they may be overwritten. Undefined if none does now. */
  pendingGets(): Promise<void> | undefined {
    if (this.#gets === 0) return undefined;
    return new Promise((resolve) => {
      this.#onGetsOver ??= [];
      this.#onGetsOver.push(resolve);
    });
  }

  beginGet(): void {
    this.#slicedFrom?.beginGet();
    this.#gets++;
  }

  endGet(): void {
    this.#slicedFrom?.endGet();
    if (--this.#gets > 0) return;
    for (const resolve of this.#onGetsOver?.splice(0) ?? []) resolve();
    if (this.#isReleaseDeferred) this.release();
  }

  /** Keeps the block from reuse until `ended` resolves. `release` calls `askToEnd`, to bring that about. */
  claimUntil(ended: Promise<unknown>, askToEnd?: () => void): void {
    this.#claims ??= new Map();
    this.#claims.set(ended, askToEnd);
    this.slab.claims.add(ended);
    ended.then(() => {
      this.slab.claims.delete(ended);
      this.#claims?.delete(ended);
      if (this.#isReleaseDeferred) this.release();
    });
  }

  /** Gives the block back to its owner, as soon as no `get`, claim or view can reach it. */
  release(): void {
    for (const [claim, askToEnd] of this.#claims ?? []) {
      this.#claims?.set(claim, undefined);
      askToEnd?.();
    }
    this.#isReleaseDeferred = this.#gets > 0 || Boolean(this.#claims?.size);
    if (this.#isReleaseDeferred) return;
    this.#noticeEscape();
    const buffer = this.#buffer;
    this.#buffer = undefined;
    if (!buffer && !this.#hasEscaped) {
      this.#owner.recycle(this, false);
      return;
    }
    this.#owner.setAside?.(this);
    if (buffer && !this.#hasEscaped) viewed.register(buffer, this.#recycleAfterView.bind(this));
  }

  #recycleAfterView(): void {
    this.#owner.recycle(this, true);
  }

  #noticeEscape(): void {
    if (this.#buffer?.byteLength !== 0) return;
    this.#hasEscaped = true;
    this.#buffer = undefined;
  }
}
