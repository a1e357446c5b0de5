// What each access must wait for, and what it changes. There are no driver calls here.
//
// Only the data as a whole has a writer and readers. A copy that fills a stale block needs no list of that
// block's old users: they all came before the write that made it stale, and the copy comes after that write.
import type { DataPlace } from '../../../places/data-place.js';
import type { Block } from '../../device/memory/block.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Site } from '../../device/streams/place-runtime.js';
import type { MarkSet } from '../../device/streams/sync-point-set.js';
import type { Failure } from '../../support/failure.js';
import type { Copy, DataAccess, DataState } from './logical-data.js';

/** Undefined before it is reserved, and for tokens and empty data. */
export function copyFor({ data, at }: DataAccess, usual: DataPlace): Copy | undefined {
  const place = at === undefined ? usual : at;
  const { origin } = data;
  return origin !== undefined && origin.place === place ? origin : data.copies[place.index];
}

/** The copy that has the memory for any access, be it to a tile. */
export function wholeCopyFor({ data, at }: DataAccess, usual: DataPlace): Copy | undefined {
  return data.bytes === 0 ? undefined : data.whole.copies[(at ?? usual).index];
}

/** 0 for tokens and empty data. */
export function addressFor(access: DataAccess, usual: DataPlace): number {
  const copy = wholeCopyFor(access, usual);
  return copy ? copy.block.address + access.data.offset : 0;
}

/** What a write in place has to wait for next: the `get`s that have yet to read one of these copies. */
export function pendingReadsOf(accesses: readonly DataAccess[], usual: DataPlace): Promise<void> | undefined {
  const blocks = accesses.map((access) => copyFor(access, usual)?.block);
  return blocks.find((block) => block?.borrowers)?.pendingReads();
}

/** The operation after which a valid copy has the data's contents. */
export function readinessOf(data: DataState, copy: Copy): Mark | undefined {
  return copy.arrival ?? data.writer;
}

export function collectNeeds(needs: MarkSet, { data, writes }: DataAccess, copy: Copy | undefined): void {
  if (!writes) {
    needs.add(copy?.arrival ?? data.writer);
    return;
  }
  // Readers come after the writer, so they imply it.
  if (data.readers.size > 0) needs.addAll(data.readers);
  else needs.add(data.writer);
  // The write that made the origin came after its fence.
  if (copy !== data.origin && copy !== undefined) needs.addAll(copy.block.fence);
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
  if (site !== undefined) data.writtenAt = site;
  if (copy !== data.origin || data.isShared || copy === undefined) makeOrigin(data, copy);
}

/** For a write that is committed later than it was planned. An eviction in between may still be filling another copy. */
export function commitLateWrite(
  data: DataState,
  copy: Copy | undefined,
  mark: Mark | undefined,
  site: Site | undefined,
): void {
  for (const other of data.copies) {
    if (other && other !== copy) fenceOff(other.block, data);
  }
  commitWrite(data, copy, mark, site);
}

function makeOrigin(data: DataState, copy: Copy | undefined): void {
  data.origin = copy;
  data.isShared = false;
  data.fill = undefined;
  for (const other of data.copies) {
    if (other === undefined) continue;
    other.isValid = other === copy;
    other.arrival = undefined;
  }
  copy?.block.fence.clear();
}

/** For a copy that has been taken from the data. Any other valid one becomes the origin, and keeps its arrival. */
export function passOnOrigin(data: DataState, dropped: Copy): void {
  if (data.origin === dropped) data.origin = data.copies.find((copy) => copy?.isValid);
}

/** Takes in what lanes have failed to do. A failed copy loses that copy, which poisons the data only if it was an eviction. */
function absorbLaneFailures(data: DataState): void {
  data.poison ??= data.writer?.failure;
  for (const copy of data.copies) {
    const failure = copy?.arrival?.failure;
    if (!failure) continue;
    // The lane may have issued it and its readers all the same, and what fills the block anew must follow them.
    fenceOff(copy.block, data);
    copy.isValid = false;
    if (copy === data.origin) data.poison ??= failure;
  }
}

/** The failure that has poisoned one of these inputs. */
export function poisonOf(accesses: readonly DataAccess[]): Failure | undefined {
  for (const { data, reads } of accesses) {
    if (!reads) continue;
    absorbLaneFailures(data);
    if (data.poison) return data.poison;
  }
  return undefined;
}

/** For accesses that are just acquired. Once their needs have completed, the result tells why contents are missing after all. */
export function watchInputs(accesses: readonly DataAccess[], usual: DataPlace): () => Failure | undefined {
  const marks = accesses.flatMap((access) =>
    access.reads ? [access.data.writer, copyFor(access, usual)?.arrival] : [],
  );
  return () => marks.find((mark) => mark?.failure)?.failure;
}
