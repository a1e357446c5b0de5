import { addon } from '../native/binding.js';
import { deviceCount } from './devices.js';
import { invalid, isHandle } from './validation.js';

export type MemoryType = 'device' | 'pinned' | 'managed' | 'non-cuda';

/** What the driver knows of the memory at an address, or at the start of a view. */
export function memoryTypeOf(addressOrView: bigint | ArrayBufferView): MemoryType {
  if (ArrayBuffer.isView(addressOrView)) {
    const { buffer, byteOffset, byteLength } = addressOrView;
    if (byteLength === 0 || deviceCount() === 0) return 'non-cuda';
    return addon.describeMemory(new Uint8Array(buffer, byteOffset, 1)).type;
  }
  if (!isHandle(addressOrView)) {
    throw invalid("memoryTypeOf's argument", 'a 64-bit address as a bigint, or a typed array', addressOrView);
  }
  return deviceCount() === 0 ? 'non-cuda' : addon.describeMemory(addressOrView).type;
}
