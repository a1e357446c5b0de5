// What each access must wait for, and what it changes. There are no driver calls here.
//
// Only the data as a whole has a writer and readers. A copy that fills a stale block needs no list of that
// block's old users: they all came before the write that made it stale, and the copy comes after that write.
import type { DataPlace } from '../../places/data-place.js';
import type { Copy, DataAccess, DataState } from '../data/state.js';
import type { Mark } from '../issue/mark.js';
import type { MarkSet } from '../issue/mark-set.js';
import type { Site } from '../issue/station.js';
import type { Block } from '../memory/block.js';
import type { Failure } from '../order/failure.js';

/** Undefined before it is reserved, and for tokens and empty data. */
export function copyFor({ data, at }: DataAccess, usual: DataPlace): Copy | undefined {
  return data.copies[(at ?? usual).index];
}

export function collectNeeds(needs: MarkSet, access: DataAccess, copy: Copy | undefined): void {
  const { data } = access;
  needs.add(data.writer);
  if (access.writes) {
    needs.addAll(data.readers);
    if (copy !== undefined) needs.addAll(copy.block.fence);
  } else if (copy !== undefined && copy.ready !== data.writer) {
    needs.add(copy.ready);
  }
}

/** Keeps a block from being written until all that may touch any copy of the data is over. */
export function fenceOff({ fence }: Block, data: DataState): void {
  fence.add(data.writer);
  fence.addAll(data.readers);
}

/** Makes `copy` the only valid one. A write from the host has no mark and no site. */
export function commitWrite(
  data: DataState,
  copy: Copy | undefined,
  mark: Mark | undefined,
  site: Site | undefined,
): void {
  data.writer = mark;
  data.readers.clear();
  data.poison = undefined;
  data.fill = undefined;
  data.origin = copy;
  if (site !== undefined) data.writtenAt = site;

  const { copies } = data;
  for (let i = 0; i < copies.length; i++) {
    const other = copies[i];
    if (other !== undefined) other.isValid = other === copy;
  }
  if (copy === undefined) return;
  copy.ready = mark;
  copy.block.fence.clear();
}

/** Takes in what lanes have failed to do. A failed write poisons the data; a failed copy only loses that copy. */
export function absorbLaneFailures(data: DataState): void {
  data.poison ??= data.writer?.failure;
  for (const copy of data.copies) {
    if (copy?.ready?.failure) copy.isValid = false;
  }
}

/** For an access whose needs have completed: why its contents are not there after all. */
export function lateFailureOf(access: DataAccess, ready: Mark | undefined): Failure | undefined {
  return access.reads ? (access.data.writer?.failure ?? ready?.failure) : undefined;
}
