// The temporary folders in which kernels are built for the CPU.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { root, runProgram } from '../../support/program.js';

const BUILD = `
  const { addon } = await import('./dist/native/binding.js');
  await addon.buildForHost({ name: 'k', text: '__global__ void k() {}', options: [], headers: [] });`;

/** Starts a build whose compiler runs for as long as its parent does. */
async function startBuild() {
  const scratch = mkdtempSync(join(tmpdir(), 'execplace-folders-'));
  const [TMPDIR, compiler] = [join(scratch, 'tmp'), join(scratch, 'compiler')];
  mkdirSync(TMPDIR);
  // If the parent is killed before the shell has started, $PPID is a process that never ends.
  writeFileSync(compiler, 'while [ -e "$0" ] && kill -0 $PPID; do sleep 0.1; done');
  const env = { ...process.env, TMPDIR, CXX: `sh ${compiler}` };
  const child = spawn(process.execPath, ['--input-type=module', '-e', BUILD], { cwd: root, env });
  const ended = once(child, 'close');
  const kill = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return ended;
  };
  onTestFinished(async () => {
    await kill('SIGKILL');
    rmSync(scratch, { recursive: true });
  });
  const list = () => readdirSync(TMPDIR).sort();
  await vi.waitFor(() => expect(readdirSync(join(TMPDIR, list()[0]))).toContain('log'), 30_000);
  return { TMPDIR, list, kill };
}

test.each(['SIGTERM', 'SIGKILL'] as const)(
  'a folder stays while its build runs, and not after %s',
  async (signal) => {
    const { TMPDIR, list, kill } = await startBuild();
    const running = list();
    await runProgram(BUILD, { TMPDIR });
    expect(list()).toEqual(running);
    await kill(signal);
    await runProgram(BUILD, { TMPDIR });
    expect(list()).toEqual([]);
  },
);

test('what only resembles an abandoned folder is left alone', async () => {
  const { TMPDIR, list, kill } = await startBuild();
  await kill('SIGKILL');
  const [abandoned] = list();
  const at = (...names: string[]) => join(TMPDIR, ...names);
  cpSync(at(abandoned), at('execplace-copied'), { recursive: true });
  cpSync(at(abandoned), at('kept', 'execplace-linked'), { recursive: true });
  symlinkSync(at('kept', 'execplace-linked'), at('execplace-linked'));
  for (const name of ['execplace-locked', 'execplace-vacant']) mkdirSync(at(name));
  writeFileSync(at('execplace-locked', 'lock'), '');
  const others = list().filter((name) => name !== abandoned);

  await runProgram(BUILD, { TMPDIR });
  expect(list()).toEqual(others);
  expect(readdirSync(at('execplace-linked'))).toEqual(readdirSync(at('execplace-copied')));
});
