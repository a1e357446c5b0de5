// Where a real NVRTC is installed, the simulator refuses the source that it refuses.
import { expect, test } from 'vitest';
import { nvrtcPaths } from '../support/nvrtc.js';
import { runProgram } from '../support/program.js';

const HELPER = 'int one() { return 1; } __global__ void k(int* x) { *x = one(); }';
const GLOBAL = 'int total; __global__ void k(int* x) { *x = total; }';
const SHARED = `__global__ void k(int* x) {
  __shared__ int tile[16384];
  tile[threadIdx.x] = *x;
  __syncthreads();
  *x = tile[*x];
}`;

/** For each source, why it was refused, or null. */
const refusalsOf = (sources: string[], env: Record<string, string>) =>
  runProgram(
    `for (const source of ${JSON.stringify(sources)})
      print((await failureOf(() => Kernel.compile({ source, name: 'k', params: ['int32*'] }))) ?? null);`,
    { EXECPLACE_SIMULATOR_NVRTC: 'on', EXECPLACE_NVRTC: nvrtcPaths.at(-1), ...env },
  );

test.skipIf(nvrtcPaths.length === 0)(
  "the real NVRTC's errors are the simulator's, unless that is turned off",
  async () => {
    const lacksHeader = `#ifndef __EXECPLACE_HOST__\n#include <absent.h>\n#endif\n__device__ ${HELPER}`;
    expect(await refusalsOf([HELPER, GLOBAL, SHARED, `__device__ ${HELPER}`, lacksHeader], {})).toEqual([
      expect.stringMatching(/^COMPILE_FAILED.*host functions/s),
      expect.stringMatching(/^COMPILE_FAILED.*host variables/s),
      expect.stringMatching(/^COMPILE_FAILED.*too much shared data/s),
      null,
      null,
    ]);
    expect(await refusalsOf([HELPER], { EXECPLACE_SIMULATOR_NVRTC: 'off' })).toEqual([null]);
  },
);

test('the simulator needs no NVRTC, but refuses a misspelt choice', async () => {
  expect(await refusalsOf([HELPER], { EXECPLACE_NVRTC: '/absent/libnvrtc.so' })).toEqual([null]);
  expect(await refusalsOf([HELPER], { EXECPLACE_SIMULATOR_NVRTC: 'no' })).toEqual([
    expect.stringMatching(/^INVALID_ARGUMENT.*EXECPLACE_SIMULATOR_NVRTC must be 'on' or 'off'/),
  ]);
});
