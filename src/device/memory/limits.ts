import { totalmem } from 'node:os';
import type { DataPlace } from '../../../places/data-place.js';
import { limitsOf } from '../../../places/devices.js';

export interface Limit {
  readonly bytes: number;
  /** What sets the limit, as a clause for an error message. */
  readonly reason: string;
}

/** Pinned memory cannot be swapped out, so half is left for the rest of the machine. */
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
}
