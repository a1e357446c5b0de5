// The listings of past releases. Each has a folder that is named for its version.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Listing } from './compatibility/listing.js';

export function listingOf(page: string, { exports, bin }: Record<'exports' | 'bin', object>): Listing {
  return { page, manifest: { exports: Object.keys(exports), bin: Object.keys(bin) } };
}

/** By version. */
export function readReleases(folder: string): [string, Listing][] {
  return readdirSync(folder).map((version) => {
    const read = (name: string) => readFileSync(join(folder, version, name), 'utf8');
    return [version, { page: read('api.md'), manifest: JSON.parse(read('manifest.json')) }];
  });
}

/** It throws if the version has a listing already, since to replace that would hide what has broken. */
export function writeRelease(folder: string, version: string, { page, manifest }: Listing): void {
  const write = (name: string, text: string) =>
    writeFileSync(join(folder, version, name), text, { flag: 'wx' });
  mkdirSync(join(folder, version), { recursive: true });
  write('api.md', page);
  write('manifest.json', `${JSON.stringify(manifest, null, 2)}\n`);
}
