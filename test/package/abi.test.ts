import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { root } from '../support/program.js';

/** Folders of headers, the newest last. CI names them, and then nothing here is skipped. */
const named = process.env.EXECPLACE_TEST_CUDA_HEADERS?.split(delimiter);
const toolkit = join(process.env.CUDA_PATH ?? '/usr/local/cuda', 'include');

function compile(include, ...options) {
  const flags = ['-std=c++20', '-fsyntax-only', '-Inative', '-isystem', include, ...options];
  const { status, stderr } = spawnSync('c++', [...flags, 'test/package/abi.cc'], {
    cwd: root,
    encoding: 'utf8',
  });
  return { status, stderr };
}

describe.skipIf(!named && !existsSync(join(toolkit, 'cuda.h')))("the addon's declarations", () => {
  test.each(named ?? [toolkit])('agree with cuda.h in %s', (include) => {
    // Otherwise the compiler might find the system's.
    expect(existsSync(join(include, 'cuda.h'))).toBe(true);
    expect(compile(include)).toEqual({ status: 0, stderr: '' });
  });

  test.skipIf(!named)('are all in the newest headers, so no version guard hides one', () => {
    expect(compile(named.at(-1), '-DCHECK_ALL')).toEqual({ status: 0, stderr: '' });
  });
});
