import { spawnSync } from 'node:child_process';
import { buildPeer } from '../peers/build.js';
import { encodeJobs } from '../peers/encoding.js';
import type { ProgramName } from './contenders.js';
import { PYTHON, scriptPath, sourcePath } from './paths.js';
import type { Program } from './program.js';

/** Builds the program first, if it needs that. CuPy and PyTorch are optional, so a program may be missing. */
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
      return optionalScript('CuPy', 'cupy', 'peers/cupy_peer/main.py');
    case 'torch-compile':
      return optionalScript('PyTorch', 'torch', 'peers/torch_compile.py');
    case 'python':
      return script(PYTHON, sourcePath('peers/calls.py'));
    case 'pytorch':
      return script(PYTHON, sourcePath('peers/torch_peer/main.py'));
  }
}

function script(interpreter: string, path: string): Program {
  return { command: [interpreter, path], encode: JSON.stringify };
}

function optionalScript(title: string, packageName: string, source: string): Program | undefined {
  const obstacle = missingPackage(packageName);
  if (!obstacle) return script(PYTHON, sourcePath(source));
  console.error(`${title} is left out, since ${obstacle}`);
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
