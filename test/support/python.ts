import { spawnSync } from 'node:child_process';
import { Python } from 'execplace/python';

export const pythonPath = process.env.PYTHON || 'python3';

/** Whether the tests' interpreter has all these packages. PYTHON names another than python3. */
export function hasPackages(...names) {
  const probe = 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))';
  return spawnSync(pythonPath, ['-c', probe, ...names]).status === 0;
}

export async function importFile(url) {
  return (await Python.open({ path: pythonPath })).import(url);
}
