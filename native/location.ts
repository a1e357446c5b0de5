// Where the package's files are, in a checkout and once installed.
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

// This file runs from dist/native/, but in the tests from native/, so the package's root is one of two folders.
const root = ['../../', '../']
  .map((relative) => new URL(relative, import.meta.url))
  .find((folder) => existsSync(new URL('native/addon/', folder)));

/** A path in the package. */
export const pathOf = (relative: string): string => fileURLToPath(new URL(relative, root ?? import.meta.url));

export const system: string = `${process.platform}-${process.arch}`;

/** The addon looks for the simulator in its own folder. */
export const binaries = { addon: 'execplace.node', simulator: 'libexecplace_simulator.so' } as const;

export const builtPath = (name: string): string => pathOf(`build/Release/${name}`);
export const prebuiltPath = (name: string): string => pathOf(`prebuilds/${system}/${name}`);

/** A local build takes precedence over the prebuilt addon. */
export const addonPath: string = existsSync(builtPath(binaries.addon))
  ? builtPath(binaries.addon)
  : prebuiltPath(binaries.addon);
