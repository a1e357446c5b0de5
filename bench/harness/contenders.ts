import { spawnSync } from 'node:child_process';
import { buildPeer } from '../peers/build.js';
import { encodeJobs } from '../peers/encoding.js';
import { PYTHON, scriptPath, sourcePath } from './paths.js';
import type { Program } from './program.js';

export const SYSTEMS = ['ours', 'cudastf', 'driver', 'cupy', 'python', 'cusolver'] as const;
export type System = (typeof SYSTEMS)[number];

/** The empty round trip is no system of its own: it completes the driver's side of the latency target. */
export type ProgramName = System | 'round-trip' | 'ours-with-c';

export function systemOf(program: ProgramName): System {
  if (program === 'ours-with-c') return 'ours';
  return program === 'round-trip' ? 'driver' : program;
}

/** A contender is one way to use a system. */
export const CONTENDERS = {
  'ours-auto': { program: 'ours', label: 'execplace, automatic' },
  'ours-off': { program: 'ours', label: 'execplace, replay off' },
  'ours-recorded': { program: 'ours', label: 'execplace, recorded' },
  'ours-looped': { program: 'ours', label: 'execplace, device loop' },
  'ours-c': { program: 'ours-with-c', label: 'execplace, bodies in C' },
  'cudastf-stream': { program: 'cudastf', label: 'CUDASTF, stream backend' },
  'cudastf-graph': { program: 'cudastf', label: 'CUDASTF, graph backend' },
  'cudastf-once': { program: 'cudastf', label: 'CUDASTF, instantiated once' },
  'cudastf-raw': { program: 'cudastf', label: 'CUDASTF, raw kernels, instantiated once' },
  'driver-loop': { program: 'driver', label: 'driver loop' },
  'driver-graph': { program: 'driver', label: 'hand-built graph' },
  'round-trip': { program: 'round-trip', label: 'empty round trip to a spinning native thread' },
  cupy: { program: 'cupy', label: 'CuPy' },
  'cupy-raw': { program: 'cupy', label: 'CuPy, raw kernels' },
  'cupy-graph': { program: 'cupy', label: 'CuPy, raw kernels in a graph' },
  python: { program: 'python', label: 'plain Python' },
  cusolver: { program: 'cusolver', label: 'one cuSOLVER call' },
} as const satisfies Record<string, { program: ProgramName; label: string }>;

export type Contender = keyof typeof CONTENDERS;
export const labelOf = (contender: Contender): string => CONTENDERS[contender].label;

/** Builds the program first, if it needs that. CuPy is optional, so its program may be missing. */
export async function prepareProgram(name: ProgramName, arch: string): Promise<Program | undefined> {
  switch (name) {
    case 'ours':
      return script(process.execPath, scriptPath('ours/main.js'));
    case 'ours-with-c':
      await buildPeer('cholesky-bodies', arch);
      return prepareProgram('ours', arch);
    case 'cudastf':
    case 'cusolver':
    case 'driver':
      return { command: [await buildPeer(name, arch)], encode: encodeJobs };
    case 'round-trip':
      await buildPeer(name, arch);
      return script(process.execPath, scriptPath('peers/round-trip.js'));
    case 'cupy':
      return cupyProgram();
    case 'python':
      return script(PYTHON, sourcePath('peers/calls.py'));
  }
}

function script(interpreter: string, path: string): Program {
  return { command: [interpreter, path], encode: JSON.stringify };
}

function cupyProgram(): Program | undefined {
  const obstacle = missingPackage('cupy');
  if (!obstacle) return script(PYTHON, sourcePath('peers/cupy_peer/main.py'));
  console.error(`CuPy is left out, since ${obstacle}`);
  return undefined;
}

/** Says which of these packages is missing, if one is. */
export function missingPackage(...names: string[]): string | undefined {
  // Finding a package is much quicker than importing it.
  const probe = 'import importlib.util, sys; sys.exit(importlib.util.find_spec(sys.argv[1]) is None)';
  const missing = names.find(
    (name) => spawnSync(PYTHON, ['-c', probe, name], { timeout: 10_000 }).status !== 0,
  );
  return missing && `${PYTHON} does not have ${missing}. PYTHON can name another interpreter.`;
}
