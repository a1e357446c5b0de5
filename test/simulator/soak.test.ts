import { expect, test } from 'vitest';
import { runNode } from '../support/program.js';

test('a short soak gives right results, with every fate of a request', async () => {
  const { status, stdout, stderr } = await runNode([
    '--expose-gc',
    'dist/bench/soak/main.js',
    '--tasks',
    '20000',
  ]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toMatch(/All results were right: .* 3 were served, 1 failed and 1 were aborted/);
});
