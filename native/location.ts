// Where the package's files are, in a checkout and once installed.
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ExecPlaceError } from './errors.js';

/** This file runs from dist/native/, but in the tests from native/, so the package's root is one of two folders. */
function findRoot(): URL {
  // A CommonJS bundle has no `import.meta.url`, and an ES one has the bundle's.
  const folders = import.meta.url?.startsWith('file:') ? ['../../', '../'] : [];
  const found = folders
    .map((relative) => new URL(relative, import.meta.url))
    .find((folder) => existsSync(new URL('dist/native/location.js', folder)));
  if (found) return found;
  throw new ExecPlaceError(
    'UNSUPPORTED',
    'execplace has been bundled, and cannot find its addon and its other files from there. Mark the package as ' +
      'external (for esbuild, --external:execplace), and install it where the bundle runs',
  );
}

const root = findRoot();

/** A path in the package. */
export const pathOf = (relative: string): string => fileURLToPath(new URL(relative, root));

export const system: string = `${process.platform}-${process.arch}`;

/** The addon looks for the simulator in its own folder. */
export const binaries = { addon: 'execplace.node', simulator: 'libexecplace_simulator.so' } as const;

export const builtPath = (name: string): string => pathOf(`build/Release/${name}`);
export const prebuiltPath = (name: string): string => pathOf(`prebuilds/${system}/${name}`);

/** A local build takes precedence over the prebuilt addon. */
export const addonPath: string = existsSync(builtPath(binaries.addon))
  ? builtPath(binaries.addon)
  : prebuiltPath(binaries.addon);
