// Where the package's files are, in a checkout and once installed.
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

// This file runs from dist/native/, and in the tests from native/.
const root = ['../../', '../']
  .map((relative) => new URL(relative, import.meta.url))
  .find((folder) => existsSync(new URL('native/addon/', folder)));

/** A path in the package. */
export const pathOf = (relative: string): string => fileURLToPath(new URL(relative, root ?? import.meta.url));

export const system: string = `${process.platform}-${process.arch}`;

/** The addon finds the simulator beside itself. */
export const binaries = { addon: 'execplace.node', simulator: 'libexecplace_simulator.so' } as const;

export const builtPath = (name: string): string => pathOf(`build/Release/${name}`);
export const prebuiltPath = (name: string): string => pathOf(`prebuilds/${system}/${name}`);

/** What was built here comes before what was shipped. */
export const addonPath: string = existsSync(builtPath(binaries.addon))
  ? builtPath(binaries.addon)
  : prebuiltPath(binaries.addon);
