// Splitting data along its first axis.
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import { invalid, isIntegerIn } from '../../../places/validation.js';
import { DataAccess, type DataState } from '../../core/data/logical-data.js';
import { type Cut, rowsOf, Tiling } from '../../core/data/tiling.js';
import { type Action, Job } from '../../core/job.js';
import { linkHeirs, startedReadersOf } from '../../core/order/dependencies.js';
import { commitCut } from '../../core/plan/splits.js';
import type { Runtime } from '../runtime.js';

/** A task on the whole has an access for each. */
const MOST_TILES = 65536;

/** From `tiles`'s argument: the first row of each tile, and then the end of the last. */
export function edgesFor(data: DataState, parts: unknown): number[] {
  if (data.shape.length === 0)
    throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot make tiles of ${data}: it has no axis`);
  const rows = rowsOf(data);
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

/** The parts between these rows of the data. Data that no job has used yet can be cut out of turn. */
export function partsOf(runtime: Runtime, data: DataState, edges: readonly number[], isUnused = false) {
  data.tiling ??= new Tiling(data);
  const { tiling, firstRow } = data;
  const rows = edges.map((edge) => firstRow + edge);
  for (const cut of tiling.cutAt(rows)) {
    if (isUnused) commitCut(cut);
    else submitCut(runtime, cut);
  }
  return rows.slice(1).map((end, index) => tiling.part(rows[index] as number, end));
}

/** A cut is ordered like a write, but passes the readers that have started: a loan may last until a tile has been read. */
function submitCut(runtime: Runtime, cut: Cut): void {
  const { memory, sequencer } = runtime;
  const { old, pieces } = cut;
  const job = jobToCut(runtime, cut);
  if (memory.isInAllocator || startedReadersOf(old).length === 0) {
    sequencer.submit(job);
    return;
  }
  // Earlier writers must be linked to the readers first.
  sequencer.closeWindow();
  const readers = startedReadersOf(old);
  for (const reader of readers) old.heldReaders?.delete(reader);
  sequencer.submit(job);
  sequencer.closeWindow();
  for (const reader of readers) linkHeirs(reader, pieces);
}

function jobToCut({ engine }: Runtime, cut: Cut): Job {
  const { old, pieces } = cut;
  const action: Action = {
    tally: undefined,
    // The new slices would not know of the gets that are still reading the old one.
    obstacle: () => old.copies[DataPlace.host().index]?.block.pendingReads(),
    plan() {
      commitCut(cut);
      engine.tracer?.cut(cut);
    },
    describe: () => `The tiles() of ${old}`,
  };
  return new Job(
    action,
    [old, ...pieces].map((data) => new DataAccess(data, 'write', undefined)),
  );
}
