// What a pool's processes make of their parent's flags, signals and end.
import { expect, test } from 'vitest';
import { scratchFolder } from '../../support/scratch.js';
import { isRunning, JOB, pidsIn, startNode, until } from './support.js';

function startProgram(source: string, flags: string[] = []) {
  const program = `
    import { ProcessPool } from 'execplace/pool';
    const pool = await ProcessPool.open(${JSON.stringify(JOB)}, { devices: [0] });
    ${source}`;
  return startNode([...flags, '--input-type=module', '-e', program]);
}

test('an idle pool lets the program end, and its child has only the flags that load modules', async () => {
  const source =
    "const { pid, flags } = await pool.run({ act: 'describe' }); console.log(JSON.stringify([pid, flags]));";
  const program = startProgram(source, [
    '--inspect-port=0',
    '-r',
    'node:os',
    '--title',
    'parent',
    '--conditions=own',
  ]);
  expect(await program.ended).toEqual([0, null]);
  const [pid, flags] = JSON.parse(program.output);
  expect(flags).toEqual(['--require=node:os', '--conditions=own']);
  await until(() => !isRunning(pid));
});

test('a child whose event loop is blocked dies with a parent that is killed', async () => {
  const log = scratchFolder().at('log');
  const { child } = startProgram(`await pool.run(${JSON.stringify({ act: 'block', log })});`);
  const pid = await until(() => pidsIn(log)[0]);
  expect(isRunning(pid)).toBe(true);
  child.kill('SIGKILL');
  await until(() => !isRunning(pid));
});

test('signals to the group, or to every process, leave the item in flight to finish', async () => {
  const { at, write } = scratchFolder();
  const program = startProgram(`
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => pool.close(console.log(signal)));
    console.log(String(await pool.run(${JSON.stringify({ act: 'wait', gate: at('gate'), log: at('log') })})));`);
  const pid = await until(() => pidsIn(at('log'))[0]);
  for (const signal of ['SIGINT', 'SIGTERM']) {
    for (const target of [-program.child.pid, pid]) process.kill(target, signal);
    await until(() => program.output.includes(signal));
  }
  write('gate', '');
  expect(await program.ended).toEqual([0, null]);
  expect(program.output).toBe(`SIGINT\nSIGTERM\n${pid}\n`);
});
