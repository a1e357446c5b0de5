import { totalmem } from 'node:os';
import { ExecPlaceError } from '../../../native/errors.js';
import type { DataPlace } from '../../../places/data-place.js';
import { limitsOf } from '../../../places/devices.js';
import type { DataAccess, DataState } from '../../core/data/logical-data.js';
import { leastSizeOf } from './sizes.js';

export interface Limit {
  readonly bytes: number;
  /** As a clause for a message. */
  readonly reason: string;
}

/** Pinned memory cannot be swapped out, so the rest of the machine needs its share left. */
export function defaultHostLimit(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2);
}

/** The most that a scheduler holds at each data place. */
export class Limits {
  readonly #onDevice: number;
  readonly onHost: number;

  constructor(onDevice: number, onHost: number) {
    this.#onDevice = onDevice;
    this.onHost = onHost;
  }

  at({ device }: DataPlace): Limit {
    if (device === undefined)
      return { bytes: this.onHost, reason: `hostMemoryLimit is ${this.onHost} bytes` };
    const { totalBytes } = limitsOf(device);
    if (totalBytes < this.#onDevice)
      return { bytes: totalBytes, reason: `the device has ${totalBytes} bytes` };
    return { bytes: this.#onDevice, reason: `memoryLimit is ${this.#onDevice} bytes` };
  }

  /** Refuses accesses that would not fit with all else evicted. `subject` is what would run. */
  checkFit(subject: string, accesses: readonly DataAccess[], usual: DataPlace): void {
    const byPlace = new Map<DataPlace, Set<DataState>>();
    for (const { data, at = usual } of accesses) {
      if (data.bytes > 0 && data.home?.block.place !== at)
        byPlace.set(at, (byPlace.get(at) ?? new Set()).add(data.whole));
    }
    for (const [place, all] of byPlace) {
      const total = [...all].reduce((sum, { bytes }) => sum + leastSizeOf(bytes), 0);
      const { bytes, reason } = this.at(place);
      if (total <= bytes) continue;
      const largest = [...all].sort((a, b) => b.bytes - a.bytes).slice(0, 4);
      const sizes = largest.map((data) => `${data.bytes} for ${data}`).join(', ');
      throw new ExecPlaceError(
        'OUT_OF_MEMORY',
        `${subject} can never run: it needs ${total} bytes of ${place} at once (${sizes}` +
          `${all.size > largest.length ? ', …' : ''}), and ${reason}. Split the data, or raise the limit`,
      );
    }
  }
}
