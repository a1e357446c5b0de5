// Loads the addon, or says what to do about it.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { ExecPlaceError } from './errors.js';
import { addonPath, pathOf, system } from './location.js';

export function loadAddon<Addon>(): Addon {
  try {
    return createRequire(import.meta.url)(addonPath);
  } catch (cause) {
    const reason = existsSync(addonPath) ? (cause as Error).message : `there is none for ${system}`;
    const lines = [
      `Cannot load execplace's addon: ${reason}`,
      'The released one needs Linux x64 with glibc 2.34 and the libstdc++ of GCC 11, or later. Do one of these:',
      `- Build it here, with CMake and a C++20 compiler: npm run build:native --prefix '${pathOf('.')}'`,
      '- Install execplace again with its install script allowed, which then builds it',
      '- Use a system that the released one fits, such as Ubuntu 22.04, Debian 12, RHEL 9 or Amazon Linux 2023',
    ];
    throw new ExecPlaceError('UNSUPPORTED', lines.join('\n'), { cause });
  }
}
