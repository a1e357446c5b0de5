import type { DataPlace } from '../../../places/data-place.js';
import { addressFor } from '../../core/data/accesses.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { DeviceView } from './task.js';

/** What a body at a GPU place gets: a view for each access, or undefined for a token. */
export type Views = readonly (DeviceView | undefined)[];

/** Row-major, in elements. */
export function stridesOf(shape: readonly number[]): number[] {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 1; axis > 0; axis--)
    strides[axis - 1] = (strides[axis] as number) * (shape[axis] as number);
  return strides;
}

/** Undefined for a token. The data must have its memory. */
export function viewOf(access: DataAccess, usual: DataPlace): DeviceView | undefined {
  const { element, shape, bytes } = access.data;
  if (!element) return undefined;
  return {
    pointer: BigInt(addressFor(access, usual)),
    dtype: element.name,
    shape: [...shape],
    strides: stridesOf(shape),
    byteLength: bytes,
  };
}

export function viewsOf(declared: readonly DataAccess[], usual: DataPlace): Views {
  return declared.map((access) => viewOf(access, usual));
}
