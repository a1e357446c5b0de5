import { addon } from '../../../native/binding.js';
import { addonPath, pathOf } from '../../../native/location.js';

export { CBody } from './body.js';

/** Where native code finds the C API. */
export const cApi: {
  /** The folder that holds `execplace.h`. */
  readonly include: string;
  /** The shared library that exports `execplace_get_api`. */
  readonly library: string;
  /** That function's address. */
  readonly entry: bigint;
} = Object.freeze({ include: pathOf('native/include'), library: addonPath, entry: addon.cEntry });
