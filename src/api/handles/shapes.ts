// Checks shapes, and the arguments that pick a view.
import { ExecPlaceError } from '../../../native/errors.js';
import { checkInteger, checkLength, invalid, isIntegerIn } from '../../../places/validation.js';
import type { LogicalData } from '../../core/data/logical-data.js';

const MOST_AXES = 1024;

/** A bound is needed, since a task on the whole gets an access for each piece. */
const MOST_TILES = 65536;

export const countOf = (shape: readonly number[]) => shape.reduce((product, extent) => product * extent, 1);

/** Gives a copy, which is not frozen: V8 reads frozen arrays many times more slowly, and every loop reads its data's shape. */
export function checkShape(shape: unknown): readonly number[] {
  if (Array.isArray(shape)) checkLength('shape', shape.length, MOST_AXES, 'axes');
  const extents = Array.isArray(shape) ? extentsIn(shape) : undefined;
  if (!extents) throw invalid('shape', 'an array of integers of at least 0', shape);
  return extents;
}

/** A copy of the list, or undefined if any of it is no extent. */
export function extentsIn(list: readonly unknown[]): number[] | undefined {
  const extents = new Array<number>(list.length);
  for (let axis = 0; axis < extents.length; axis++) {
    const extent = list[axis];
    if (!isIntegerIn(extent, 0, Number.MAX_SAFE_INTEGER)) return undefined;
    extents[axis] = extent;
  }
  return extents;
}

/** Checks the argument of `reshape`. */
export function checkNewShape(data: LogicalData, shape: unknown): readonly number[] {
  const extents = checkShape(shape);
  const count = countOf(data.shape);
  if (countOf(extents) === count) return extents;
  throw invalid(`The new shape of ${data}`, `one with its ${count} elements`, shape);
}

/** Checks the arguments of `rows`. */
export function edgesOfRows(data: LogicalData, start: unknown, end: unknown): number[] {
  const rows = checkHasRows(data, 'take rows');
  const first = checkInteger(`The start of the rows of ${data}`, start, 0, rows);
  return [first, checkInteger(`The end of the rows of ${data}`, end, first, rows)];
}

/** Checks the argument of `tiles`. Gives the first row of each tile, and then the end of the last. */
export function edgesOfTiles(data: LogicalData, parts: unknown): number[] {
  const rows = checkHasRows(data, 'make tiles');
  if (isIntegerIn(parts, 1, MOST_TILES)) {
    const least = Math.floor(rows / parts);
    return Array.from({ length: parts + 1 }, (_, tile) => tile * least + Math.min(tile, rows % parts));
  }
  const sizes: unknown[] = Array.isArray(parts) && parts.length <= MOST_TILES ? Array.from(parts) : [];
  if (sizes.length === 0 || !sizes.every((size) => isIntegerIn(size, 0, rows)))
    throw invalid(
      "tiles's argument",
      `a count from 1 to ${MOST_TILES}, or each tile's number of rows`,
      parts,
    );
  const edges = [0];
  for (const size of sizes) edges.push((edges.at(-1) as number) + size);
  if (edges.at(-1) !== rows) throw invalid(`The tiles of ${data}`, `${rows} rows in all`, edges.at(-1));
  return edges;
}

function checkHasRows(data: LogicalData, action: string): number {
  const [rows] = data.shape;
  if (rows !== undefined) return rows;
  throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot ${action} of ${data}: it has no axis`);
}
