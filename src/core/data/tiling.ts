// A *view*, such as a tile, is a range of some data's bytes with a shape. The scheduler orders and moves *pieces*: the
// ranges between the edges of the data's views. An access to a view, or to the whole, is expanded into one for each piece
// before submission. So later stages see ordinary data, and only the memory is shared: at each data place the whole has one
// block and each piece has a slice of it, or none of them has an instance there.
import type { DataPlace } from '../../../places/data-place.js';
import { partitionPoint } from '../../support/search.js';
import type { Element } from './element-types.js';
import type { Instance } from './instance.js';
import { DataAccess, LogicalData, type Pieces } from './logical-data.js';

/** One piece becomes several, since a new view has an edge inside it. */
export interface Split {
  readonly parent: LogicalData;
  readonly subPieces: readonly LogicalData[];
}

/** Pieces are merged after this many calls that split some. Data whose views are made once never gets that far. */
const DIVISIONS_PER_MERGE = 16;

export const rowsOf = ({ shape }: LogicalData): number => shape[0] ?? 1;

/** In bytes, into the whole. */
export const endOf = (data: LogicalData): number => data.offset + data.bytes;

export function overlap(a: LogicalData, b: LogicalData): boolean {
  return a === b || (a.whole === b.whole && Math.max(a.offset, b.offset) < Math.min(endOf(a), endOf(b)));
}

/** The pieces of one whole. */
export class Tiling implements Pieces {
  readonly whole: LogicalData;
  readonly planned: Set<LogicalData>;
  /** As of the latest call, in the order of their bytes. Until the first split, the whole is its own one piece. */
  #pieces: LogicalData[];
  #divisionsUntilMerge = DIVISIONS_PER_MERGE;
  /** Set once pieces have been merged. */
  #submitSplit: ((split: Split) => void) | undefined;

  private constructor(whole: LogicalData) {
    this.whole = whole;
    this.planned = new Set([whole]);
    this.#pieces = [whole];
  }

  /** The data's tiling, which the first call makes. */
  static of(data: LogicalData): Tiling {
    data.tiling ??= new Tiling(data);
    return data.tiling as Tiling;
  }

  /** A view that starts at this byte of the whole. It can be used once pieces start and end where it does. */
  view(offset: number, shape: readonly number[]): LogicalData {
    const { owner, id, element, keepOnSkip, scope } = this.whole;
    const view = new LogicalData(owner, id, element, shape, keepOnSkip);
    view.tiling = this;
    view.offset = offset;
    view.scope = scope;
    view.usableBy = undefined;
    return view;
  }

  /** A piece has the shape of the whole's rows if it can, since errors name it. */
  #piece(start: number, end: number): LogicalData {
    const { rowBytes, shape, element } = this.whole;
    if (start % rowBytes === 0 && end % rowBytes === 0)
      return this.view(start, shape.with(0, (end - start) / rowBytes));
    return this.view(start, [(end - start) / (element as Element).bytes]);
  }

  /** Makes a piece start at each of these ascending offsets. The caller sees to it that each split is committed in order. */
  splitAt(offsets: readonly number[]): Split[] {
    const splits = this.#splitAt(offsets);
    if (splits.length > 0) this.#divisionsUntilMerge--;
    return splits;
  }

  #splitAt(offsets: readonly number[]): Split[] {
    const edges = new Map<LogicalData, Set<number>>();
    for (const offset of offsets) {
      const piece = this.#pieces[this.#indexAt(offset)];
      if (piece && piece.offset < offset) edges.set(piece, (edges.get(piece) ?? new Set()).add(offset));
    }
    return Array.from(edges, ([parent, inner]) => ({ parent, subPieces: this.#divide(parent, [...inner]) }));
  }

  #divide(parent: LogicalData, inner: readonly number[]): LogicalData[] {
    const pieces = [parent.offset, ...inner].map((start, index) =>
      this.#piece(start, inner[index] ?? endOf(parent)),
    );
    for (const piece of pieces) piece.usableBy = parent.usableBy;
    parent.usableBy = undefined;
    this.#pieces.splice(this.#indexAt(parent.offset), 1, ...pieces);
    return pieces;
  }

  /** Plans a split: the sub-pieces inherit the parent's contents and users, and nothing is copied. */
  commit({ parent, subPieces }: Split): void {
    for (const piece of subPieces) {
      piece.coherence.inherit(parent.coherence, this.whole.coherence, (place) => sliceFor(piece, place));
      this.planned.add(piece);
    }
    this.#retire(parent);
  }

  #retire(piece: LogicalData): void {
    this.planned.delete(piece);
    piece.coherence.commitWrite(undefined);
    // The whole keeps its instances, which own the blocks.
    if (piece === this.whole) return;
    for (const instance of piece.coherence.instances) {
      if (instance) piece.coherence.detach(instance.place);
    }
  }

  /** Whether to try a merge now, since new edges keep coming. If none follows, the next split brings another turn. */
  takeMergeTurn(): boolean {
    if (this.#divisionsUntilMerge > 0) return false;
    this.#divisionsUntilMerge = 1;
    return true;
  }

  /**
   * Makes one piece of each run that has the same state, so that reading all the rows so far does not cost more with each
   * one. All the data's jobs must have retired. `submitSplit` restores an edge when a view that needs it is used again.
   */
  merge(submitSplit: (split: Split) => void): void {
    const runs: LogicalData[][] = [];
    for (const piece of this.#pieces) {
      const run = runs.at(-1);
      if (run && canMerge(run[0] as LogicalData, piece)) run.push(piece);
      else runs.push([piece]);
    }
    // In proportion, since this looks at every piece, and the views that are still in use must split theirs again.
    this.#divisionsUntilMerge = Math.max(DIVISIONS_PER_MERGE, this.#pieces.length / 4);
    this.#pieces = runs.map((run) => (run.length > 1 ? this.#join(run) : (run[0] as LogicalData)));
    this.#submitSplit = submitSplit;
  }

  #join(run: readonly LogicalData[]): LogicalData {
    const first = run[0] as LogicalData;
    const joined = this.#piece(first.offset, endOf(run.at(-1) as LogicalData));
    joined.usableBy = first.usableBy;
    joined.coherence.inherit(first.coherence, this.whole.coherence, (place) => sliceFor(joined, place));
    for (const piece of run) {
      joined.coherence.addUsersOf(piece.coherence);
      this.#retire(piece);
      piece.usableBy = undefined;
    }
    this.planned.add(joined);
    return joined;
  }

  restoreEdgesOf(data: LogicalData): void {
    const submit = this.#submitSplit;
    if (submit) for (const split of this.#splitAt([data.offset, endOf(data)])) submit(split);
  }

  piecesOf(data: LogicalData): LogicalData[] {
    if (data === this.whole) return [...this.#pieces];
    this.restoreEdgesOf(data);
    return this.#pieces.slice(this.#indexAt(data.offset), this.#indexAt(endOf(data)));
  }

  /** The index of the piece that has this byte. */
  #indexAt(offset: number): number {
    return partitionPoint(this.#pieces, (piece) => endOf(piece) <= offset);
  }
}

function canMerge(a: LogicalData, b: LogicalData): boolean {
  return a.usableBy === b.usableBy && a.coherence.canMergeWith(b.coherence);
}

/** A piece's slice of the whole's instance at that place. */
export function sliceFor(piece: LogicalData, place: DataPlace): Instance {
  return (piece.whole.coherence.instanceAt(place) as Instance).slice(piece.offset, piece.bytes);
}

/** Expands accesses to tiled data into one for each piece that they cover now. With no views it gives the same array. */
export function inPieces(accesses: readonly DataAccess[]): readonly DataAccess[] {
  if (!accesses.some(({ data }) => data.tiling)) return accesses;
  // All edges come first, or a later access could split a piece of an earlier one.
  for (const { data } of accesses) data.tiling?.restoreEdgesOf(data);
  return accesses.flatMap(({ data, mode, at, handle }) =>
    data.pieces.map((piece) => new DataAccess(piece, mode, at, handle)),
  );
}
