// Tiles are views. What the scheduler orders and moves are *pieces*: the runs of rows between all the edges that tiles
// of the data have ever had. An access to a tile, or to the whole, stands for one to each of its pieces. So the stages
// after submission see ordinary data, and only memory is shared: a piece's block is a slice of the whole's.
import { DataAccess, DataState } from './logical-data.js';

/** One piece becomes several. */
export interface Cut {
  readonly old: DataState;
  readonly pieces: readonly DataState[];
}

export const rowsOf = ({ shape }: DataState): number => shape[0] ?? 1;

const endOf = (data: DataState) => data.firstRow + rowsOf(data);

export function overlap(a: DataState, b: DataState): boolean {
  return a === b || (a.whole === b.whole && Math.max(a.firstRow, b.firstRow) < Math.min(endOf(a), endOf(b)));
}

export class Tiling {
  readonly whole: DataState;
  /** As of the latest planned cut. */
  readonly planned: Set<DataState>;
  /** As of the latest call, in order. Until the first cut, the whole is its own one piece. */
  readonly #pieces: DataState[];

  constructor(whole: DataState) {
    this.whole = whole;
    this.planned = new Set([whole]);
    this.#pieces = [whole];
  }

  /** The rows from `first` up to `end`. */
  part(first: number, end: number): DataState {
    const { owner, id, element, shape, keepOnSkip, home, scope, bytes } = this.whole;
    const part = new DataState(owner, id, element, Object.freeze(shape.with(0, end - first)), keepOnSkip);
    part.tiling = this;
    part.firstRow = first;
    part.offset = first && first * (bytes / rowsOf(this.whole));
    part.home = home;
    part.scope = scope;
    part.usableBy = undefined;
    return part;
  }

  /** Sees that a piece starts at each of these rows, which are in order. The caller has the cuts planned. */
  cutAt(rows: readonly number[]): Cut[] {
    const edges = new Map<DataState, Set<number>>();
    for (const row of rows) {
      const piece = this.#pieces[this.#indexAt(row)];
      if (piece && piece.firstRow < row) edges.set(piece, (edges.get(piece) ?? new Set()).add(row));
    }
    return Array.from(edges, ([old, inner]) => ({ old, pieces: this.#divide(old, [...inner]) }));
  }

  #divide(old: DataState, inner: readonly number[]): DataState[] {
    const pieces = [old.firstRow, ...inner].map((first, index) =>
      this.part(first, inner[index] ?? endOf(old)),
    );
    for (const piece of pieces) piece.usableBy = old.usableBy;
    old.usableBy = undefined;
    this.#pieces.splice(this.#indexAt(old.firstRow), 1, ...pieces);
    return pieces;
  }

  piecesOf(data: DataState): DataState[] {
    if (data === this.whole) return [...this.#pieces];
    return this.#pieces.slice(this.#indexAt(data.firstRow), this.#indexAt(endOf(data)));
  }

  /** Of the piece that has this row. */
  #indexAt(row: number): number {
    let [low, high] = [0, this.#pieces.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (endOf(this.#pieces[middle] as DataState) <= row) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** The same accesses, to the pieces that the data has now. Without tiles it is the same array. */
export function inPieces(accesses: readonly DataAccess[]): readonly DataAccess[] {
  if (!accesses.some(({ data }) => data.tiling)) return accesses;
  return accesses.flatMap(({ data, mode, at, handle }) =>
    data.pieces.map((piece) => new DataAccess(piece, mode, at, handle)),
  );
}
