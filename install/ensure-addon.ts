// The install script of a packed copy: builds the addon from source, unless it loads as it is.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { pathOf } from '../native/location.js';

/** Gives the reason if it does not load. A binary for another system may crash, so another process tries it. */
function tryLoading(): string | undefined {
  const binding = JSON.stringify(new URL('../native/binding.js', import.meta.url));
  const program = `import(${binding}).catch(({ message }) => { console.error(message); process.exitCode = 1; })`;
  const { status, signal, stderr } = spawnSync(process.execPath, ['-e', program], { encoding: 'utf8' });
  if (status === 0) return undefined;
  return signal ? `Loading execplace's addon ended with ${signal}` : stderr.trim();
}

function build(): boolean {
  const cmakeJs = createRequire(import.meta.url).resolve('cmake-js/bin/cmake-js');
  const args = [cmakeJs, 'rebuild', '--log-level', 'warn'];
  return spawnSync(process.execPath, args, { cwd: pathOf('.'), stdio: 'inherit' }).status === 0;
}

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

const reason = tryLoading();
if (reason !== undefined) {
  console.error(`${reason.split('\n')[0]}\nBuilding it from source.`);
  if (!build())
    fail('Cannot build it. Install CMake 3.18 or later, make and a C++20 compiler, and try again.');
  const remaining = tryLoading();
  if (remaining !== undefined) fail(remaining);
}
