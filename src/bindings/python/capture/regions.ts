// The memory that a task's tensors cover. There are no driver calls here.
import type { DataPlace } from '../../../../places/data-place.js';
import { DataAccess } from '../../../core/data/logical-data.js';

/**
 * One tensor, or several that overlap. A region is staged or used in place as a whole, so that overlapping tensors still
 * share their bytes. `start` and `end` are offsets into the whole of their data.
 */
export interface Region {
  readonly accesses: [DataAccess, ...DataAccess[]];
  start: number;
  end: number;
}

/** Tokens and empty data have no region. `usual` is the data place of an access that names none. */
export function regionsOf(declared: readonly DataAccess[], usual: DataPlace): Region[] {
  const regions: Region[] = [];
  for (const access of declared) {
    const { data, at = usual } = access;
    if (data.bytes === 0) continue;
    const region: Region = { accesses: [access], start: data.offset, end: data.offset + data.bytes };
    for (let i = regions.length - 1; i >= 0; i--) {
      const { accesses, start, end } = regions[i] as Region;
      const isSameMemory = accesses[0].data.whole === data.whole && (accesses[0].at ?? usual) === at;
      if (!isSameMemory || start >= region.end || end <= region.start) continue;
      region.accesses.push(...accesses);
      region.start = Math.min(region.start, start);
      region.end = Math.max(region.end, end);
      regions.splice(i, 1);
    }
    regions.push(region);
  }
  return regions;
}

/** An access to the whole data of each region, which is what has a block. */
export function wholesOf(regions: readonly Region[]): DataAccess[] {
  return regions.map(({ accesses: [{ data, mode, at }] }) => new DataAccess(data.whole, mode, at));
}

/** A flat list, which is cheaper to make and compare than a string. */
export type Signature = readonly unknown[];

/** Equal for tasks whose tensors have the same types and shapes, and overlap in the same way. */
export function signatureOf(declared: readonly DataAccess[], regions: readonly Region[]): Signature {
  const signature: unknown[] = [];
  for (const { data } of declared) {
    if (!data.element) continue;
    signature.push(data.element);
    for (const extent of data.shape) signature.push(extent);
  }
  for (const { accesses, start } of regions) {
    if (accesses.length === 1) continue;
    signature.push('overlap');
    for (const access of declared) {
      if (access.data.element) signature.push(accesses.includes(access) ? access.data.offset - start : -1);
    }
  }
  return signature;
}
