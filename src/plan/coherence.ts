// What each access must wait for, and what it changes. There are no driver calls here.
//
// Only the data as a whole has a writer and readers. A copy that fills a stale block needs no list of that
// block's old users: they all came before the write that made it stale, and the copy comes after that write.
import type { DataPlace } from '../../places/data-place.js';
import type { Copy, DataAccess, DataState } from '../data/state.js';
import { include, includeAll, type Mark } from '../issue/mark.js';
import type { Site } from '../issue/station.js';
import type { Failure } from '../order/failure.js';

/** Undefined before it is reserved, and for tokens and empty data. */
export function copyFor({ data, at }: DataAccess, usual: DataPlace): Copy | undefined {
  return data.copies[(at ?? usual).index];
}

export function collectNeeds(needs: Mark[], access: DataAccess, copy: Copy | undefined): void {
  const { data } = access;
  include(needs, data.writer);
  if (access.writes) {
    includeAll(needs, data.readers);
    if (copy !== undefined) includeAll(needs, copy.block.fence);
  } else if (copy !== undefined && copy.ready !== data.writer) {
    include(needs, copy.ready);
  }
}

/** Everything on the GPU that may still touch any copy of the data. */
export function usesOf(data: DataState): Mark[] {
  const uses: Mark[] = [];
  include(uses, data.writer);
  includeAll(uses, data.readers);
  return uses;
}

/** Makes `copy` the only valid one. A write from the host has no mark and no site. */
export function commitWrite(
  data: DataState,
  copy: Copy | undefined,
  mark: Mark | undefined,
  site: Site | undefined,
): void {
  data.writer = mark;
  if (data.readers.length > 0) data.readers = [];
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
  if (copy.block.fence.length > 0) copy.block.fence = [];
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
