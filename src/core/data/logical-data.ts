import type { FillPattern } from '../../../native/commands.js';
import type { DataPlace } from '../../../places/data-place.js';
import { Described } from '../../../places/describing.js';
import type { Block } from '../../device/memory/block.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Site } from '../../device/streams/place-runtime.js';
import { MarkSet } from '../../device/streams/sync-point-set.js';
import type { Failure } from '../../support/failure.js';
import type { Queue } from '../../support/queue.js';
import type { Job } from '../job.js';
import type { Access, AccessMode, isAccess } from './data.js';
import type { Element, ElementType } from './element-types.js';
import type { Tiling } from './tiling.js';

/** The data's memory at one data place. */
export class Copy {
  readonly block: Block;
  // The block's place and its address as commands hold it. With these here, most tasks never touch the block.
  readonly place: DataPlace;
  readonly lowWord: number;
  readonly highWord: number;
  isValid: boolean;
  /** The bodies, loans and recordings that hold its address, and so keep it from being evicted. */
  pins = 0;
  /** The copy or fill that brings its contents. The copy that was written has none. */
  arrival: Mark | undefined = undefined;

  constructor(block: Block, isValid: boolean) {
    this.block = block;
    this.place = block.place;
    this.lowWord = block.address | 0;
    this.highWord = (block.address / 2 ** 32) | 0;
    this.isValid = isValid;
  }
}

/** Another library's memory, which is the data's one block at that data place for as long as the data is open. */
export interface Home {
  readonly data: DataState;
  readonly block: Block;
  readonly isPageable: boolean;
  /** In place of the usual one. */
  jobToClose(): Job;
}

/** All that a scheduler knows of logical data, or of some of its rows. Each stage of a task's way has its own part. */
export class DataState extends Described {
  readonly owner: object;
  /** 0 for hidden data. */
  readonly id: number;
  /** Undefined for a token. */
  readonly element: Element | undefined;
  readonly shape: readonly number[];
  readonly bytes: number;
  readonly keepOnSkip: boolean;
  home: Home | undefined = undefined;
  scope: { readonly data: Set<DataState> } | undefined = undefined;

  // Once there are tiles: what the whole and its parts share, and where this starts, in rows and in bytes.
  tiling: Tiling | undefined = undefined;
  firstRow = 0;
  offset = 0;

  // Submit: as of the latest call.
  /** The owner, from the first write until the close, if this is one piece. One comparison then admits an access. */
  usableBy: object | undefined = undefined;
  isClosed = false;

  // Order: the unfinished jobs that later ones are held behind.
  heldWriter: Job | undefined = undefined;
  heldReaders: Set<Job> | undefined = undefined;
  /** All that use it, in order. The first is not decided. */
  heldUsers: Queue<Job> | undefined = undefined;
  poison: Failure | undefined = undefined;

  // Replay: the stretch that has it, and the numbers there of its latest use and its latest write.
  gatheredIn: object | undefined = undefined;
  lastGathered = 0;
  lastGatheredWrite = 0;

  // Plan: as of the latest planned job.
  /** By the index of their data place. */
  readonly copies: (Copy | undefined)[] = [];
  /** The copy that was written last, or its heir if that was evicted, and the site that wrote it. */
  origin: Copy | undefined = undefined;
  writtenAt: Site | undefined = undefined;
  /** Whether any copy besides the origin may be valid. */
  isShared = false;
  /** The contents until the first write. Any place can make them without a copy. */
  fill: FillPattern | undefined = undefined;
  writer: Mark | undefined = undefined;
  /** Since that write, the latest on each track. Copies count too. */
  readonly readers = new MarkSet();

  constructor(
    owner: object,
    id: number,
    element: Element | undefined,
    shape: readonly number[],
    keepOnSkip: boolean,
  ) {
    super();
    this.owner = owner;
    this.id = id;
    this.element = element;
    this.shape = shape;
    this.bytes = element ? shape.reduce((product, extent) => product * extent, element.bytes) : 0;
    this.keepOnSkip = keepOnSkip;
    if (this.bytes === 0) this.markWritten();
  }

  /** The data that owns the memory. */
  get whole(): DataState {
    return this.tiling?.whole ?? this;
  }

  /** What jobs access in its stead, as of the latest call. */
  get pieces(): DataState[] {
    return this.tiling?.piecesOf(this) ?? [this];
  }

  markWritten(): void {
    if (this.tiling === undefined) this.usableBy = this.owner;
    else for (const piece of this.pieces) piece.usableBy = this.owner;
  }

  markClosed(): void {
    if (this.tiling === undefined) this.usableBy = undefined;
    else for (const piece of this.pieces) piece.usableBy = undefined;
    this.isClosed = true;
    this.scope?.data.delete(this);
  }

  get hasContents(): boolean {
    return this.bytes === 0 || this.origin !== undefined || this.fill !== undefined;
  }

  override toString(): string {
    const { whole, firstRow, shape } = this;
    if (whole !== this) return `rows [${firstRow}, ${firstRow + (shape[0] as number)}) of ${whole}`;
    if (!this.element) return `token #${this.id}`;
    const name = this.id === 0 ? "a loop's scratch data" : `data #${this.id}`;
    return `${name} (${this.element.name}[${shape.join(', ')}])`;
  }
}

/**
 * For the scheduler's own use. It leaves the numbers of the program's data as they are. It counts as written from the
 * start, so that its reader can be checked before its writer is submitted.
 */
export function hiddenData(owner: object, element: Element, length: number): DataState {
  const data = new DataState(owner, 0, element, [length], false);
  data.markWritten();
  return data;
}

export class DataAccess extends Described implements Access {
  declare readonly [isAccess]: true;
  readonly data: DataState;
  readonly mode: AccessMode;
  readonly reads: boolean;
  readonly writes: boolean;
  readonly at: DataPlace | undefined;
  /** The program may keep an access and not its data, which must then not be taken for garbage. */
  readonly handle: object | undefined;

  constructor(data: DataState, mode: AccessMode, at: DataPlace | undefined, handle?: object) {
    super();
    this.handle = handle;
    this.data = data;
    this.mode = mode;
    this.reads = mode !== 'write';
    this.writes = mode !== 'read';
    this.at = at;
  }

  get dtype(): ElementType | undefined {
    return this.data.element?.name;
  }

  override toString(): string {
    return `${this.mode}() of ${this.data}`;
  }
}
