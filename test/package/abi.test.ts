import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../support/program.js';

const include = join(process.env.CUDA_PATH ?? '/usr/local/cuda', 'include');
const typedefs = join(include, 'cudaTypedefs.h');
const hasHeaders = existsSync(typedefs) && readFileSync(typedefs, 'utf8').includes('cuGreenCtxStreamCreate');

test.skipIf(!hasHeaders)("the addon's declarations agree with cuda.h", () => {
  const flags = ['-std=c++20', '-fsyntax-only', '-Inative', '-isystem', include, 'test/package/abi.cc'];
  const { status, stderr } = spawnSync('c++', flags, { cwd: root, encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});
