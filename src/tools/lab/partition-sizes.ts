import { addon } from '../../../native/binding.js';
import { hasCode } from '../../../native/errors.js';
import { ContextPlace } from '../../../places/context-place.js';

/** The SM counts that the driver grants exactly, and that leave some SMs over. This creates no green context. */
export function partitionSizesOf(device: number): number[] {
  const { info, smCount, splitLimits } = ContextPlace.ofDevice(device);
  const sizes: number[] = [];
  for (let size = splitLimits.minimum; size < smCount; size += splitLimits.step) {
    try {
      if (size > 0 && addon.grantedSms(info.handle, size) === size) sizes.push(size);
    } catch (error) {
      // Near the device's size, the driver may refuse a request that it cannot lay out.
      if (!hasCode(error, 'CUDA_ERROR')) throw error;
    }
  }
  return sizes;
}
