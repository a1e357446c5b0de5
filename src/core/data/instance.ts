import type { DataPlace } from '../../../places/data-place.js';
import type { Block } from '../../device/memory/block.js';
import type { SyncPoint } from '../../device/streams/timeline.js';

/** The memory of some logical data at one data place. */
export class Instance {
  readonly block: Block;
  // The block's place, and its address as a command holds it. With these here, most launches never read the block.
  readonly place: DataPlace;
  readonly lowWord: number;
  readonly highWord: number;
  /** Whether the memory is another library's. It then counts against no limit, and stays until the data is closed. */
  readonly isAdopted: boolean;
  /** Whether it belongs to a piece of tiled data, and so is a slice of the whole's instance. */
  readonly isSlice: boolean;

  // Only `Coherence` writes these two.
  isValid = false;
  /** The end of the copy or fill that makes it valid. Undefined if it was written in place. */
  readyAt: SyncPoint | undefined = undefined;

  /** How many bodies, loans and recorded graphs hold its address. Only `Residency` writes it. */
  retains = 0;

  constructor(block: Block, isAdopted = false, isSlice = false) {
    this.block = block;
    this.place = block.place;
    this.lowWord = block.address | 0;
    this.highWord = (block.address / 2 ** 32) | 0;
    this.isAdopted = isAdopted;
    this.isSlice = isSlice;
  }

  /** Whether its block may be taken from the data now, once the contents are saved. */
  get canEvict(): boolean {
    return !this.isAdopted && this.retains === 0 && !this.block.hasPendingGets;
  }

  /** Whether the data may get another block in its stead, so that a writer need not wait for this one's readers. */
  get canReplace(): boolean {
    return !this.isAdopted && !this.isSlice;
  }

  slice(offset: number, bytes: number): Instance {
    return new Instance(this.block.slice(offset, bytes), this.isAdopted, true);
  }
}
