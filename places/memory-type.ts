import { addon, type MemoryDescription } from '../native/binding.js';
import { deviceCount } from './devices.js';
import { invalid, isHandle } from './validation.js';

/** `'non-cuda'` is any memory that the driver does not know. */
export type MemoryType = 'device' | 'pinned' | 'managed' | 'non-cuda';

const NOT_CUDA: MemoryDescription = { type: 'non-cuda', device: 0, room: 0 };

/** What the driver knows of this memory. On a machine with no GPU, all memory is non-CUDA. */
export function describeMemory(what: bigint | Uint8Array): MemoryDescription {
  return deviceCount() === 0 ? NOT_CUDA : addon.describeMemory(what);
}

/** What the driver knows of the memory at an address, or at the start of a view. */
export function memoryTypeOf(addressOrView: bigint | ArrayBufferView): MemoryType {
  if (ArrayBuffer.isView(addressOrView)) {
    const { buffer, byteOffset, byteLength } = addressOrView;
    return byteLength === 0 ? 'non-cuda' : describeMemory(new Uint8Array(buffer, byteOffset, 1)).type;
  }
  if (!isHandle(addressOrView)) {
    throw invalid("memoryTypeOf's argument", 'a 64-bit address as a bigint, or a typed array', addressOrView);
  }
  return describeMemory(addressOrView).type;
}
