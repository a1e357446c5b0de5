// A tile is only a view of some rows. The scheduler orders and moves *pieces*: the runs of rows between all the edges
// that the data's tiles have ever had. An access to a tile, or to the whole, is expanded into one for each piece before
// submission. So later stages see ordinary data, and only the memory is shared: at each data place the whole has one
// block and each piece has a slice of it, or none of them has an instance there.
import type { DataPlace } from '../../../places/data-place.js';
import { partitionPoint } from '../../support/search.js';
import type { Instance } from './instance.js';
import { DataAccess, LogicalData, type Pieces } from './logical-data.js';

/** One piece becomes several, since a new tile has an edge inside it. */
export interface Split {
  readonly parent: LogicalData;
  readonly subPieces: readonly LogicalData[];
}

export const rowsOf = ({ shape }: LogicalData): number => shape[0] ?? 1;

const endOf = (data: LogicalData) => data.firstRow + rowsOf(data);

export function overlap(a: LogicalData, b: LogicalData): boolean {
  return a === b || (a.whole === b.whole && Math.max(a.firstRow, b.firstRow) < Math.min(endOf(a), endOf(b)));
}

/** The pieces of one whole. */
export class Tiling implements Pieces {
  readonly whole: LogicalData;
  readonly planned: Set<LogicalData>;
  /** As of the latest call, in the order of their rows. Until the first split, the whole is its own one piece. */
  readonly #pieces: LogicalData[];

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

  /** The rows from `first` up to `end`, as a tile or a piece. */
  part(first: number, end: number): LogicalData {
    const { owner, id, element, shape, keepOnSkip, scope, bytes } = this.whole;
    const part = new LogicalData(owner, id, element, Object.freeze(shape.with(0, end - first)), keepOnSkip);
    part.tiling = this;
    part.firstRow = first;
    part.offset = first && first * (bytes / rowsOf(this.whole));
    part.scope = scope;
    part.usableBy = undefined;
    return part;
  }

  /** Makes a piece start at each of these ascending rows. The caller sees to it that each split is committed in order. */
  splitAt(rows: readonly number[]): Split[] {
    const edges = new Map<LogicalData, Set<number>>();
    for (const row of rows) {
      const piece = this.#pieces[this.#indexAt(row)];
      if (piece && piece.firstRow < row) edges.set(piece, (edges.get(piece) ?? new Set()).add(row));
    }
    return Array.from(edges, ([parent, inner]) => ({ parent, subPieces: this.#divide(parent, [...inner]) }));
  }

  #divide(parent: LogicalData, inner: readonly number[]): LogicalData[] {
    const pieces = [parent.firstRow, ...inner].map((first, index) =>
      this.part(first, inner[index] ?? endOf(parent)),
    );
    for (const piece of pieces) piece.usableBy = parent.usableBy;
    parent.usableBy = undefined;
    this.#pieces.splice(this.#indexAt(parent.firstRow), 1, ...pieces);
    return pieces;
  }

  /** Plans a split: the sub-pieces inherit the parent's contents and users, and nothing is copied. */
  commit({ parent, subPieces }: Split): void {
    for (const piece of subPieces) {
      piece.coherence.inherit(parent.coherence, this.whole.coherence, (place) => sliceFor(piece, place));
      this.planned.add(piece);
    }
    this.planned.delete(parent);
    parent.coherence.commitWrite(undefined);
    // The whole keeps its instances, which own the blocks.
    if (parent === this.whole) return;
    for (const instance of parent.coherence.instances) {
      if (instance) parent.coherence.detach(instance.place);
    }
  }

  piecesOf(data: LogicalData): LogicalData[] {
    if (data === this.whole) return [...this.#pieces];
    return this.#pieces.slice(this.#indexAt(data.firstRow), this.#indexAt(endOf(data)));
  }

  /** The index of the piece that has this row. */
  #indexAt(row: number): number {
    return partitionPoint(this.#pieces, (piece) => endOf(piece) <= row);
  }
}

/** A piece's slice of the whole's instance at that place. */
export function sliceFor(piece: LogicalData, place: DataPlace): Instance {
  return (piece.whole.coherence.instanceAt(place) as Instance).slice(piece.offset, piece.bytes);
}

/** Expands accesses to tiled data into one for each piece that they cover now. With no tiles it gives the same array. */
export function inPieces(accesses: readonly DataAccess[]): readonly DataAccess[] {
  if (!accesses.some(({ data }) => data.tiling)) return accesses;
  return accesses.flatMap(({ data, mode, at, handle }) =>
    data.pieces.map((piece) => new DataAccess(piece, mode, at, handle)),
  );
}
