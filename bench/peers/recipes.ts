import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';

export type Peer = 'cudastf' | 'cusolver' | 'driver' | 'round-trip' | 'isolation' | 'cholesky-bodies';

export interface Recipe {
  /** The file's name under build/bench/. */
  readonly output: string;
  /** Relative to bench/: the translation unit, then what it includes from there. */
  readonly sources: readonly [string, ...string[]];
  readonly compileFlags: readonly string[];
  readonly linkFlags: readonly string[];
  /** Asked for only when compiling, so that a finished build is of use where the headers are not. */
  readonly includeDirectory?: () => string;
}

const optimized = ['-std=c++17', '-O3', '-DNDEBUG'];
const shared = ['kernels.cu', 'peers/jobs.h', 'peers/protocol.h'];
const cholesky = [
  '../examples/cholesky/matrix.cu',
  'peers/device_array.h',
  ...['libraries.h', 'problem.h', 'routines.h'].map((name) => `peers/cholesky/${name}`),
];
const vectors = ['peers/sweeps/kernels.cu', 'peers/sweeps/vector_pair.h'];

/** For an `arch` such as sm_90, nvcc embeds both its machine code and PTX for later cards. */
export function recipeOf(peer: Peer, arch: string): Recipe {
  const target = `-arch=${arch}`;
  switch (peer) {
    case 'cudastf':
      return {
        output: 'cudastf',
        sources: [
          'peers/cudastf.cu',
          ...['backend.h', 'poisson.h', 'vectors.h'].map((name) => `peers/cudastf/${name}`),
          'peers/sweeps/poisson_state.h',
          ...vectors,
          'peers/cholesky/tiled.h',
          ...cholesky,
          ...shared,
        ],
        // CUDASTF would otherwise open a profiler range for every task.
        compileFlags: [
          ...optimized,
          target,
          '--expt-relaxed-constexpr',
          '--extended-lambda',
          '-DCCCL_DISABLE_NVTX',
        ],
        linkFlags: [target],
        includeDirectory: ccclHeaders,
      };
    case 'cusolver':
      return {
        output: 'cusolver',
        sources: ['peers/cholesky/cusolver.cu', ...cholesky, ...shared],
        compileFlags: [...optimized, target],
        linkFlags: [target],
      };
    case 'driver':
      return {
        output: 'driver',
        sources: [
          'peers/driver.cu',
          'peers/check.h',
          'peers/edges.h',
          'peers/device_array.h',
          ...vectors,
          ...shared,
        ],
        compileFlags: [...optimized, target],
        linkFlags: [target],
      };
    case 'isolation':
      return {
        output: 'isolation',
        sources: [
          'isolation/raw/main.cu',
          'peers/check.h',
          ...['raw/gpu.h', 'raw/neighbours.h', 'raw/settings.h', 'kernels.cu'].map(
            (name) => `isolation/${name}`,
          ),
        ],
        compileFlags: [...optimized, target],
        linkFlags: [target],
      };
    case 'cholesky-bodies':
      return {
        output: 'cholesky_bodies.so',
        sources: ['ours/cholesky_bodies.cu', '../native/include/execplace.h', ...cholesky],
        compileFlags: [...optimized, '-Xcompiler=-fPIC'],
        linkFlags: ['-shared'],
      };
    case 'round-trip':
      return {
        output: 'round_trip.node',
        sources: ['peers/round_trip.cc'],
        compileFlags: [...optimized, '-Xcompiler=-fPIC,-pthread'],
        linkFlags: ['-shared', '-cudart=none', '--no-device-link', '-Xcompiler=-pthread'],
        includeDirectory: nodeApiHeaders,
      };
  }
}

function ccclHeaders(): string {
  const prefix = process.env.CCCL_PREFIX;
  const headers = prefix && resolve(prefix, 'include/cccl');
  if (headers && existsSync(join(headers, 'cuda/experimental/stf.cuh'))) return headers;
  throw new Error(
    `CUDASTF's headers are needed, and ${prefix ? `${headers} lacks them` : 'CCCL_PREFIX is not set'}. ` +
      'Run `micromamba create -p DIR -c conda-forge cccl=3.2.0` and set CCCL_PREFIX=DIR, ' +
      'or leave CUDASTF out with `--systems ours,driver,cupy,python,pytorch,cusolver`.',
  );
}

function nodeApiHeaders(): string {
  return join(dirname(createRequire(import.meta.url).resolve('node-api-headers')), 'include');
}
