// Checks another library's array, and finds out where it is.
import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import { show } from '../../../places/describing.js';
import { describeMemory } from '../../../places/memory-type.js';
import { checkHandle, invalid } from '../../../places/validation.js';
import type { Element } from '../../core/data/element-types.js';
import type { LogicalData } from '../../core/data/logical-data.js';
import { stridesOf } from '../../work/tasks/views.js';
import type { ForeignArray } from './interop.js';

export interface ForeignMemory {
  readonly address: number;
  readonly bytes: number;
  readonly place: DataPlace;
  /** Ordinary host memory, which a GPU cannot reach. */
  readonly isPageable: boolean;
}

/** Undefined for an empty array, whose pointer means nothing. */
export function locate(
  { pointer, strides, byteLength }: ForeignArray,
  data: LogicalData,
): ForeignMemory | undefined {
  const { bytes } = data;
  const address = Number(checkHandle('pointer', pointer));
  if (byteLength !== undefined && byteLength !== bytes)
    throw invalid('byteLength', `${bytes}, as dtype and shape say`, byteLength);
  if (bytes === 0) return undefined;
  if (strides !== undefined) checkStrides(strides, data.shape);
  const alignment = (data.element as Element).bytes;
  if (address === 0 || !Number.isSafeInteger(address + bytes) || address % alignment !== 0)
    throw invalid('pointer', `a non-null address that is a multiple of ${alignment}`, pointer);

  const { type, device, room } = describeMemory(pointer);
  const isPageable = type === 'non-cuda';
  if (isPageable ? !addon.isMapped(address, bytes) : room < bytes) {
    const found = isPageable ? 'no such memory is mapped there' : `its allocation ends after ${room}`;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `Cannot adopt ${bytes} bytes at 0x${pointer.toString(16)}: ${found}`,
    );
  }
  const place =
    type === 'device'
      ? DataPlace.device(device)
      : type === 'managed'
        ? DataPlace.managed()
        : DataPlace.host();
  return { address, bytes, place, isPageable };
}

/** The stride of an axis of extent 1 is not checked, since frameworks give any value there. */
function checkStrides(strides: unknown, shape: readonly number[]): void {
  const expected = stridesOf(shape);
  const fits = (stride: number, axis: number) => shape[axis] === 1 || stride === (strides as unknown[])[axis];
  if (Array.isArray(strides) && strides.length === shape.length && expected.every(fits)) return;
  throw new ExecPlaceError(
    'INVALID_ARGUMENT',
    `Cannot adopt an array of shape ${show(shape)} with strides ${show(strides)}: data is row-major with no gaps, ` +
      `which gives ${show(expected)}. Make it contiguous first`,
  );
}
