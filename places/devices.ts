import { addon, type LaunchLimits } from '../native/binding.js';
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

export function checkDevice(ordinal: unknown): number {
  const device = checkInteger('A device ordinal', ordinal, 0);
  const count = addon.deviceCount();
  if (device >= count) {
    throw new ExecPlaceError(
      'NO_DEVICE',
      `There is no device ${device}: ExecPlace.deviceCount() is ${count}`,
    );
  }
  return device;
}

const limitsByDevice: (LaunchLimits & { readonly capability: number })[] = [];

/** Asking creates no context. */
export function limitsOf(device: number): LaunchLimits & { readonly capability: number } {
  limitsByDevice[device] ??= addon.deviceLimits(device);
  return limitsByDevice[device];
}
