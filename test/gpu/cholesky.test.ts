// The Cholesky example, on the real cuBLAS and cuSOLVER.
import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { runNode } from '../support/program.js';

describe.skipIf(ExecPlace.deviceCount() === 0)('on a real GPU', () => {
  test.each([
    [2048, 256],
    [1000, 192],
    [300, 2048],
  ])('Cholesky of size %i, in tiles of %i, leaves only rounding', async (size, tile) => {
    const args = ['dist/examples/cholesky/main.js', `--size=${size}`, `--tile=${tile}`];
    const { status, stdout, stderr } = await runNode(args);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    const residual = Number(/Relative residual: (\S+)/.exec(stdout)?.[1]);
    expect(residual).toBeGreaterThan(0);
    expect(residual).toBeLessThan(1e-13);
  });
});
