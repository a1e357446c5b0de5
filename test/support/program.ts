import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../../', import.meta.url));

/**
 * Runs Node.js in the package's folder, where 'execplace' names the built package. It rejects if the program has to be
 * stopped, since one that handles the signal could still end with the status that the test expects.
 */
export function runNode(args, env = {}, timeout = 50_000) {
  const child = spawn(process.execPath, args, { cwd: root, env: { ...process.env, ...env }, timeout });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (chunk) => {
      output[name] += chunk;
    });
  }
  return new Promise((resolve, reject) =>
    child.on('close', (status, signal) => {
      if (child.killed) reject(new Error(`The program timed out:\n${output.stdout}${output.stderr}`));
      else resolve({ status, signal, ...output });
    }),
  );
}

const PRELUDE = `
  import { DataPlace, ExecPlace, Kernel, memoryTypeOf, Scheduler } from 'execplace';
  const print = (value) => console.log(JSON.stringify(value));
  const failureOf = async (action) => { try { await action(); } catch (error) { return error.code + ' ' + error.message; } };
  const compileAdd = () => Kernel.compile({
    name: 'add',
    params: ['int32*', 'int32'],
    source: 'extern "C" __global__ void add(int* x, int amount) { x[threadIdx.x] += amount; }',
  });
  const one = { grid: 1, block: 1 };
  const counter = (scheduler) => scheduler.data({ dtype: 'int32', shape: [1], fill: 0 });
`;

/** Runs a program in a process of its own, which must end by itself with status 0. Returns what it printed. */
export async function runProgram(source, env = {}) {
  const { status, signal, stdout, stderr } = await runNode(
    ['--expose-gc', '--input-type=module', '-e', PRELUDE + source],
    env,
  );
  if (status !== 0) throw new Error(`The program ended with ${signal ?? status}:\n${stdout}${stderr}`);
  const unexpected = stderr.split('\n').filter((line) => line && !/illegal address|trap/.test(line));
  if (unexpected.length > 0) throw new Error(`The program complained:\n${stderr}`);
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
