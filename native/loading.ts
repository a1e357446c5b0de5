// Loads the addon, or says what to do about it.
import { existsSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { ExecPlaceError } from './errors.js';
import { addonPath, pathOf, system } from './location.js';

/**
 * Test runners load the JavaScript again and again in one process. `require` would give every load the same instance of
 * the addon, which has one error class, so each load opens an instance of its own, as a Worker does.
 */
export function loadAddon<Addon>(): Addon {
  try {
    const module = { exports: {} };
    process.dlopen(module, addonPath);
    return module.exports as Addon;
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

/** Calls `hook` when the process exits, unless an earlier load of the JavaScript has given this addon a hook. */
export function onProcessExit(hook: () => void): void {
  const mark = Symbol.for(`execplace exit hook of ${addonPath}`);
  if (!isMainThread || process.listeners('exit').some((listener) => mark in listener)) return;
  process.once('exit', Object.assign(hook, { [mark]: true }));
}
