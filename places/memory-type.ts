import { addon } from '../native/binding.js';
import { deviceCount } from './devices.js';
import { invalid } from './validation.js';

export type MemoryType = 'device' | 'pinned' | 'managed' | 'non-cuda';

/** What the driver knows of the memory at an address, or at the start of a view. */
export function memoryTypeOf(addressOrView: bigint | ArrayBufferView): MemoryType {
  if (ArrayBuffer.isView(addressOrView)) {
    const { buffer, byteOffset, byteLength } = addressOrView;
    if (byteLength === 0 || deviceCount() === 0) return 'non-cuda';
    return addon.memoryType(new Uint8Array(buffer, byteOffset, 1));
  }
  if (typeof addressOrView !== 'bigint' || BigInt.asUintN(64, addressOrView) !== addressOrView) {
    throw invalid("memoryTypeOf's argument", 'a 64-bit address as a bigint, or a typed array', addressOrView);
  }
  return deviceCount() === 0 ? 'non-cuda' : addon.memoryType(addressOrView);
}
