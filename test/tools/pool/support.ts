import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ProcessPool } from 'execplace/pool';
import { onTestFinished, vi } from 'vitest';
import { root } from '../../support/program.js';

export const JOB = fileURLToPath(new URL('job.mjs', import.meta.url));

export const until = (condition) => vi.waitUntil(condition, { timeout: 40_000, interval: 10 });

export const rejectionOf = (promise) =>
  promise.then(
    () => undefined,
    (error) => error,
  );

export async function openPool(options = {}, module = JOB) {
  const pool = await ProcessPool.open(module, { devices: [0], ...options });
  onTestFinished(() => pool.close());
  return pool;
}

/** The process ids that the job has noted in a file. */
export const pidsIn = (path: string): number[] =>
  existsSync(path) ? (readFileSync(path, 'utf8').match(/\d+/g) ?? []).map(Number) : [];

/** An orphan stays a zombie where nothing reaps it. */
export function isRunning(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** Has the job note its starts in a file, until the test ends. */
export function noteStartsIn(path: string): void {
  vi.stubEnv('JOB_STARTS', path);
  onTestFinished(() => void vi.unstubAllEnvs());
}

export function captureWarnings(): string[] {
  const warnings = [];
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation((message) => void warnings.push(message));
  onTestFinished(() => spy.mockRestore());
  return warnings;
}

/** Starts Node.js as the leader of a process group, and kills it when the test ends. */
export function startNode(args: string[], env = {}) {
  const child = spawn(process.execPath, args, { cwd: root, env: { ...process.env, ...env }, detached: true });
  const started = { child, output: '', ended: once(child, 'close') };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      started.output += chunk;
    });
  }
  onTestFinished(() => void child.kill('SIGKILL'));
  return started;
}
