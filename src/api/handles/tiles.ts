// Makes views of data, and submits the splits that give them pieces of their own.
import { DataPlace } from '../../../places/data-place.js';
import type { Core } from '../../core/core.js';
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import { endOf, type Split, Tiling } from '../../core/data/tiling.js';
import { type Action, Job } from '../../core/job.js';
import { linkReader, runningReadersOf, unlinkReader } from '../../core/order/dependencies.js';
import { PLANNED, RetryAfter } from '../../core/plan-result.js';
import type { Admission } from '../submission/admission.js';

export interface TileServices {
  readonly core: Pick<Core, 'memory' | 'sequencer' | 'tracer'>;
  readonly admission: Admission;
}

/** The parts of the data between these of its rows. Any splits that they need are submitted as jobs. */
export function partsOf(services: TileServices, data: LogicalData, edges: readonly number[]): LogicalData[] {
  submitSplitsAt(services, data, offsetsOf(data, edges));
  return rowsBetween(data, edges);
}

/** `partsOf`, for data that no job has used. Its splits have nothing to be ordered against, and so need no jobs. */
export function partsOfUnused(data: LogicalData, edges: readonly number[]): LogicalData[] {
  const tiling = Tiling.of(data);
  for (const split of tiling.splitAt(offsetsOf(data, edges))) tiling.commit(split);
  return rowsBetween(data, edges);
}

/** A view with this shape, from that many bytes into the data. Any splits that it needs are submitted as jobs. */
export function viewAt(
  services: TileServices,
  data: LogicalData,
  offset: number,
  shape: readonly number[],
): LogicalData {
  const view = Tiling.of(data).view(data.offset + offset, shape);
  submitSplitsAt(services, data, [view.offset, endOf(view)]);
  return view;
}

function offsetsOf({ offset, rowBytes }: LogicalData, rows: readonly number[]): number[] {
  return rows.map((row) => offset + row * rowBytes);
}

function rowsBetween(data: LogicalData, edges: readonly number[]): LogicalData[] {
  const { offset, rowBytes, shape } = data;
  return edges.slice(1).map((end, index) => {
    const start = edges[index] as number;
    return Tiling.of(data).view(offset + start * rowBytes, shape.with(0, end - start));
  });
}

function submitSplitsAt(services: TileServices, data: LogicalData, offsets: readonly number[]): void {
  const submit = (split: Split) => submitSplit(services, split);
  const tiling = Tiling.of(data);
  if (tiling.takeMergeTurn() && mayMergeNow(services, data.whole)) tiling.merge(submit);
  for (const split of tiling.splitAt(offsets)) submit(split);
}

/** A merge is no job, so none may be ahead of it. A trace would lose the arrows from the pieces' last writers. */
function mayMergeNow({ core: { memory, sequencer, tracer } }: TileServices, whole: LogicalData): boolean {
  if (tracer || memory.isInAllocator) return false;
  sequencer.pollAndFlush();
  return whole.pendingUsers?.first === undefined;
}

/**
 * A split is ordered like a write, except that it does not wait for readers that are running: the program may keep a loan
 * open until it has read a view. Those readers go on blocking the writers of the sub-pieces instead.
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
    describe: () => `A new view of ${parent}`,
  };
  return new Job(
    action,
    [parent, ...subPieces].map((data) => new DataAccess(data, 'write')),
  );
}
