// Splitting data along its first axis.
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import { invalid, isIntegerIn } from '../../../places/validation.js';
import type { Core } from '../../core/core.js';
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import { rowsOf, type Split, Tiling } from '../../core/data/tiling.js';
import { type Action, Job } from '../../core/job.js';
import { linkReader, runningReadersOf, unlinkReader } from '../../core/order/dependencies.js';
import { PLANNED, RetryAfter } from '../../core/plan-result.js';
import type { Admission } from '../submission/admission.js';

export interface TileServices {
  readonly core: Pick<Core, 'memory' | 'sequencer' | 'tracer'>;
  readonly admission: Admission;
}

/** A bound is needed, since a task on the whole gets an access for each piece. */
const MOST_TILES = 65536;

/** Checks the argument of `tiles`. Gives the first row of each tile, and then the end of the last. */
export function edgesFor(data: LogicalData, parts: unknown): number[] {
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

/** The parts of the data between these of its rows. Any splits that they need are submitted as jobs. */
export function partsOf(services: TileServices, data: LogicalData, edges: readonly number[]): LogicalData[] {
  const submit = (split: Split) => submitSplit(services, split);
  const tiling = Tiling.of(data);
  if (tiling.takeMergeTurn() && mayMergeNow(services, data.whole)) tiling.merge(submit);
  return divide(data, edges, submit);
}

/** A merge is no job, so none may be ahead of it. A trace would lose the arrows from the pieces' last writers. */
function mayMergeNow({ core: { memory, sequencer, tracer } }: TileServices, whole: LogicalData): boolean {
  if (tracer || memory.isInAllocator) return false;
  sequencer.pollAndFlush();
  return whole.pendingUsers?.first === undefined;
}

/** `partsOf`, for data that no job has used. Its splits have nothing to be ordered against, and so need no jobs. */
export function partsOfUnused(data: LogicalData, edges: readonly number[]): LogicalData[] {
  return divide(data, edges, (split) => Tiling.of(data).commit(split));
}

function divide(data: LogicalData, edges: readonly number[], commit: (split: Split) => void): LogicalData[] {
  const tiling = Tiling.of(data);
  const rows = edges.map((edge) => data.firstRow + edge);
  for (const split of tiling.splitAt(rows)) commit(split);
  return rows.slice(1).map((end, index) => tiling.part(rows[index] as number, end));
}

/**
 * A split is ordered like a write, except that it does not wait for readers that are running: the program may keep a loan
 * open until it has read a tile. Those readers go on blocking the writers of the sub-pieces instead.
 */
function submitSplit({ core, admission: { live } }: TileServices, split: Split): void {
  const { memory, sequencer } = core;
  const { parent, subPieces } = split;
  const job = jobToSplit(core, split);
  if (memory.isInAllocator || runningReadersOf(parent).length === 0) {
    live.submit(job);
    return;
  }
  // Earlier writers in the window must be linked behind the readers first.
  sequencer.flush();
  const readers = runningReadersOf(parent);
  for (const reader of readers) unlinkReader(reader, parent);
  live.submit(job);
  sequencer.flush();
  for (const reader of readers) linkReader(reader, subPieces);
}

function jobToSplit(core: Pick<Core, 'tracer'>, split: Split): Job {
  const { parent, subPieces } = split;
  const action: Action = {
    plan() {
      // The new slices would not know of the gets that are still reading the parent's.
      const gets = parent.coherence.instanceAt(DataPlace.host())?.block.pendingGets();
      if (gets) return new RetryAfter(gets);
      Tiling.of(parent).commit(split);
      core.tracer?.split(split);
      return PLANNED;
    },
    describe: () => `The tiles() of ${parent}`,
  };
  return new Job(
    action,
    [parent, ...subPieces].map((data) => new DataAccess(data, 'write')),
  );
}
