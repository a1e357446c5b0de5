// The package's entry points, as package.json gives them.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { BUILD, pathOf } from './paths.js';

export interface Entry {
  /** As a program imports it: `execplace/lab`. */
  readonly specifier: string;
  /** The path of its fresh declaration file. */
  readonly types: string;
}

interface Manifest {
  readonly name: string;
  /** A bare path is a file that is no module, such as package.json. */
  readonly exports: Readonly<Record<string, string | { readonly types: string }>>;
}

export function readEntries(): Entry[] {
  const { name, exports }: Manifest = JSON.parse(readFileSync(pathOf('package.json'), 'utf8'));
  return Object.entries(exports).flatMap(([subpath, files]) =>
    typeof files === 'string'
      ? []
      : { specifier: posix.join(name, subpath), types: join(BUILD, posix.relative('dist', files.types)) },
  );
}
