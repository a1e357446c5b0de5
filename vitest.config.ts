import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

const countGpus =
  "import('execplace/places').then(({ ExecPlace }) => console.log(String(ExecPlace.deviceCount())))";
const hasGpu =
  Number(
    execFileSync(process.execPath, ['-e', countGpus], { env: { ...process.env, EXECPLACE_DRIVER: 'cuda' } }),
  ) > 0;

/** These need a real GPU, and show as skipped without one. */
const gpuOnly = 'test/gpu/*.test.ts';
/** These choose their own driver, or need none. */
const once = 'test/{simulator,package}/*.test.ts';
/** These need the registry, and have a configuration of their own. */
const installing = 'test/install/**';

export default defineConfig({
  resolve: {
    alias: {
      'execplace/places': path('places/index.ts'),
      'execplace/python': path('src/bindings/python/index.ts'),
      'execplace/c': path('src/bindings/c/index.ts'),
      'execplace/lab': path('src/tools/lab/index.ts'),
      'execplace/pool': path('src/tools/pool/index.ts'),
      'execplace/metrics': path('src/tools/metrics/index.ts'),
      execplace: path('src/index.ts'),
    },
  },
  test: {
    // A process opens one driver, and a kernel fault lasts until it ends.
    pool: 'forks',
    execArgv: ['--expose-gc'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000 } },
    // The tests' many kernels stay out of the user's own cache.
    env: { EXECPLACE_CACHE: process.env.EXECPLACE_CACHE || path('build/kernel-cache') },
    projects: [
      {
        extends: true,
        test: {
          name: 'simulator',
          include: ['test/**/*.test.ts'],
          exclude: [gpuOnly, installing],
          setupFiles: ['test/support/no-violations.ts', 'test/support/no-partitions.ts'],
          // The real NVRTC takes a while, so it checks only the kernels of the files that ask for it.
          env: {
            EXECPLACE_DRIVER: 'simulator',
            EXECPLACE_SIMULATOR_DEVICES: '2',
            EXECPLACE_SIMULATOR_NVRTC: 'off',
          },
        },
      },
      {
        extends: true,
        test: {
          name: 'gpu',
          include: [hasGpu ? 'test/**/*.test.ts' : gpuOnly],
          exclude: [once, installing],
          env: { EXECPLACE_DRIVER: 'cuda' },
          // Processes take turns on a GPU, so one file's held kernel would stall the others.
          fileParallelism: false,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
