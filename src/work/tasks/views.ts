import type { DataPlace } from '../../../places/data-place.js';
import type { DeviceView } from '../../api/executors/executor.js';
import { addressFor } from '../../core/data/coherence.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';

/** Row-major, in elements. */
export function stridesOf(shape: readonly number[]): number[] {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 1; axis > 0; axis--)
    strides[axis - 1] = (strides[axis] as number) * (shape[axis] as number);
  return strides;
}

/** Undefined for a token. The data must have its block. */
export function viewOf(access: DataAccess, usual: DataPlace): DeviceView | undefined {
  const { element, shape, bytes } = access.data;
  if (!element) return undefined;
  return {
    pointer: BigInt(addressFor(access, usual)),
    dtype: element.name,
    shape,
    strides: stridesOf(shape),
    byteLength: bytes,
  };
}

export function viewsOf(body: Job, usual: DataPlace): (DeviceView | undefined)[] {
  return body.declared.map((access) => viewOf(access, usual));
}
