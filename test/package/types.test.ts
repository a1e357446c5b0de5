// tsc holds usage.ts against the published declarations. Each @ts-expect-error there must be an error.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root, runNode } from '../support/program.js';

const tsc = join(root, 'node_modules/typescript/bin/tsc');

test.skipIf(!existsSync(tsc))('types allow right programs and refuse wrong ones', async () => {
  expect(await runNode([tsc, '-p', 'test/package'])).toMatchObject({ stdout: '', status: 0 });
});
