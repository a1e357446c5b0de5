// The real NVRTC, which needs no GPU.
import { delimiter } from 'node:path';
import { describe, test } from 'vitest';
import { addon, type Compiled, type KernelSource } from '../../native/binding.js';
import { compileWith } from '../../src/work/kernels/compiler.js';
import { isSimulated } from './driver.js';

/** Paths of libnvrtc.so, the oldest first, each installed with the toolkit's headers and CCCL's. */
export const nvrtcPaths: readonly string[] =
  process.env.EXECPLACE_TEST_NVRTCS?.split(delimiter).filter(Boolean) ?? [];

/** Has the simulator check the calling file's kernels with the newest real NVRTC, if there is one. */
export function checkKernelsWithNvrtc(): void {
  if (!isSimulated || nvrtcPaths.length === 0) return;
  Object.assign(process.env, { EXECPLACE_SIMULATOR_NVRTC: 'on', EXECPLACE_NVRTC: nvrtcPaths.at(-1) });
}

export type Compile = (source: Partial<KernelSource>, capability?: number) => Promise<Compiled>;

/** Compiles as `Kernel.compile` would with that NVRTC. The kernel's name is `k` unless the source gives one. */
export const compilerAt =
  (path: string): Compile =>
  async (source, capability = 90) =>
    compileWith(
      await addon.openNvrtc(path),
      { text: '', name: 'k', options: [], headers: [], ...source },
      capability,
    );

/** Defines the tests once for each real NVRTC. With none, it shows one skipped test. */
export function describeEachNvrtc(define: (compile: Compile, path: string) => void): void {
  if (nvrtcPaths.length === 0) test.skip('EXECPLACE_TEST_NVRTCS names no NVRTC');
  for (const path of nvrtcPaths) describe(`with ${path}`, () => define(compilerAt(path), path));
}
