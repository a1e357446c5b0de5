import { readFile } from 'node:fs/promises';

/** tsc copies no .cu files into dist/, so they are read from the source tree. */
export function readSource(name: string): Promise<string> {
  return readFile(new URL(`../../../../examples/two-tenants/tenants/${name}`, import.meta.url), 'utf8');
}
