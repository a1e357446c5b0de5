import { addon, type DeviceLimits } from '../native/binding.js';
import { ExecPlaceError, hasCode } from '../native/errors.js';
import { checkInteger } from './validation.js';

export function deviceCount(): number {
  try {
    return addon.deviceCount();
  } catch (error) {
    if (hasCode(error, 'NO_DEVICE')) return 0;
    throw error;
  }
}

/** Cached: the count never changes, and once a context exists, creating its place must not fail on this query. */
let knownCount: number | undefined;

export function checkDevice(ordinal: unknown): number {
  const device = checkInteger('A device ordinal', ordinal, 0);
  knownCount ??= addon.deviceCount();
  const count = knownCount;
  if (device >= count) {
    throw new ExecPlaceError(
      'NO_DEVICE',
      `There is no device ${device}: ExecPlace.deviceCount() is ${count}`,
    );
  }
  return device;
}

const limitsByDevice: DeviceLimits[] = [];

/** A device's limits. Querying them creates no context. */
export function limitsOf(device: number): DeviceLimits {
  limitsByDevice[device] ??= addon.deviceLimits(device);
  return limitsByDevice[device];
}
