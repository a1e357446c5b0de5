import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../program.js';

const SIMULATOR = join(root, 'build/Release/libexecplace_simulator.so');
const source = (name: string) => join(root, 'test/support/blas', name);

/**
 * Builds cuBLAS's and cuSOLVER's stand-in into the folder. Returns the environment in which a program takes it
 * for those libraries, and the simulator for a real driver.
 */
export function buildStandIn(folder: string) {
  const library = join(folder, 'libcublas.so.13');
  execFileSync('c++', [
    ...['-std=c++20', '-shared', '-fPIC', `-DROUTINE_SOURCE=${JSON.stringify(source('routine.cu'))}`],
    ...[source('stand_in.cc'), SIMULATOR, `-Wl,-rpath,${join(SIMULATOR, '..')}`, '-o', library],
  ]);
  symlinkSync(library, join(folder, 'libcusolver.so.12'));
  symlinkSync(SIMULATOR, join(folder, 'libcuda.so.1'));
  return { EXECPLACE_DRIVER: 'cuda', EXECPLACE_NVRTC: SIMULATOR, LD_LIBRARY_PATH: folder };
}
