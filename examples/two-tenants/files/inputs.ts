// Finds the files to filter, and keeps them apart from the output folder.
import { access, constants, mkdir, readdir, realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { warn } from '../terminal.js';

/** Every file at or under the paths, once each. Undefined if there are no paths. */
export async function findInputs(paths: readonly string[], out: string): Promise<string[] | undefined> {
  if (paths.length === 0) return undefined;
  const realOut = await realpath(out).catch(() => out);
  const seen = new Set<string>();
  const files: { path: string; real: string }[] = [];

  async function visit(path: string): Promise<void> {
    const real = await realpath(path);
    if (real === realOut || seen.has(real)) return;
    seen.add(real);
    const entry = await stat(real);
    if (entry.isFile()) files.push({ path, real });
    else if (entry.isDirectory()) await visitFolder(path);
    else warn(`Skipped ${path}: not a regular file`);
  }

  async function visitFolder(folder: string): Promise<void> {
    const names = (await readdir(folder)).filter((name) => !name.startsWith('.'));
    for (const path of names.sort().map((name) => join(folder, name))) {
      await visit(path).catch((error: unknown) => warn(`Skipped ${path}: ${reasonFor(error)}`));
    }
  }

  for (const path of paths) {
    await visit(path).catch((error: unknown) => {
      throw new Error(`Cannot read ${path}: ${reasonFor(error)}`);
    });
    if ((await realpath(path)) === realOut)
      throw new Error(`${path} is the output folder. Choose another --out`);
  }
  const atRisk = files.find(({ real }) => dirname(real) === realOut);
  if (atRisk) throw new Error(`${atRisk.path} is in the output folder. Choose another --out`);
  if (files.length === 0) throw new Error(`There are no files in ${paths.join(', ')}`);
  return files.map(({ path }) => path);
}

export async function makeOutputFolder(out: string): Promise<void> {
  try {
    await mkdir(out, { recursive: true });
    await access(out, constants.W_OK);
  } catch (error) {
    throw new Error(`Cannot use ${out} as the output folder: ${reasonFor(error)}. Choose another --out`);
  }
}

function reasonFor(error: unknown): string {
  const { errno = 0, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? message;
}
