// A pool whose processes are lost, or do not start.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ProcessPool } from 'execplace/pool';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ENDLESS, ILLEGAL_ADDRESS } from '../../../bench/pool/kernel-job.js';
import { root } from '../../support/program.js';
import { scratchFolder } from '../../support/scratch.js';
import { captureWarnings, isRunning, noteStartsIn, openPool, pidsIn, rejectionOf, until } from './support.js';

test('of the items in flight, only the kernel that faults and the one that never ends fail', async () => {
  const pool = await openPool({ timeoutMs: 2000 }, join(root, 'dist/bench/pool/kernel-job.js'));
  const outcomesOf = (numbers) =>
    Promise.all(
      numbers.map((number) =>
        pool.run(number).then(
          ({ x }) => x[0],
          ({ code, message }) => `${code} ${message}`,
        ),
      ),
    );
  expect(await outcomesOf([1, ILLEGAL_ADDRESS, 2, 3, 4, ENDLESS, 5, 6, 7])).toEqual([
    2,
    expect.stringMatching(/^DEVICE_FAULT The item failed alone on device 0: .*ILLEGAL_ADDRESS/),
    ...[4, 6, 8],
    'TIMED_OUT The item failed alone on device 0: It took longer than timeoutMs, which is 2000',
    ...[10, 12, 14],
  ]);
});

test.each([
  ['exit', 2, { message: expect.stringMatching(/ended with exit code 7/) }],
  ['uncaught', 2, { message: expect.stringMatching(/went uncaught/), cause: expect.any(SyntaxError) }],
  ['kill', 3, { message: expect.stringMatching(/ended with SIGKILL/) }],
])('an item that ends its process by %s fails after %i runs', async (act, runs, expected) => {
  const log = scratchFolder().at('log');
  const pool = await openPool();
  expect(await rejectionOf(pool.run({ act, log }))).toMatchObject({ code: 'TASK_FAILED', ...expected });
  expect(pidsIn(log)).toHaveLength(runs);
});

test('a suspect is not blamed for an exception that the one before it has left behind', async () => {
  const { at, write } = scratchFolder();
  const pool = await openPool();
  const items = ['wait', 'leave'].map((act) => pool.run({ act, gate: at('gate'), log: at('log') }));
  process.kill(await until(() => pidsIn(at('log'))[1]), 'SIGKILL');
  await until(() => pidsIn(at('log'))[2]);
  write('gate', '');
  expect(await Promise.all(items)).toEqual([pidsIn(at('log'))[3], undefined]);
});

test('the spare serves the backlog while its replacement tries the suspects, and a kill there blames nobody', async () => {
  const { at, write } = scratchFolder();
  noteStartsIn(at('starts'));
  const pool = await openPool({ standby: true });
  const suspect = pool.run({ act: 'wait', gate: at('gate'), log: at('log') });
  const processOfRun = (run) => until(() => pidsIn(at('log'))[run]);
  const serving = await processOfRun(0);
  const spare = pidsIn(at('starts')).find((pid) => pid !== serving);

  process.kill(serving, 'SIGKILL');
  const replacement = await processOfRun(1);
  expect(replacement).not.toBe(spare);
  expect(await pool.run({ act: 'describe' })).toMatchObject({ pid: spare });

  process.kill(replacement, 'SIGKILL');
  write('gate', await processOfRun(2).then(String));
  expect(await suspect).toBe(pidsIn(at('starts'))[3]);
});

test('a reply that waited for a blocked event loop is not late', async () => {
  const log = scratchFolder().at('log');
  const pool = await openPool({ timeoutMs: 500, depth: 1 });
  await new Promise(setImmediate);
  const items = [pool.run({ log }), pool.run({ log })];
  const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  while (pidsIn(log).length === 0) pause(10);
  pause(1000);
  await Promise.all(items);
  const [first] = pidsIn(log);
  expect(pidsIn(log)).toEqual([first, first]);
});

test("an item's time starts when it is the oldest in its process", async () => {
  const { at, write } = scratchFolder();
  const pool = await openPool({ timeoutMs: 500 });
  const { pid } = await pool.run({ act: 'describe' });
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const items = ['a', 'b'].map((gate) => ({ gate, done: pool.run({ act: 'wait', gate: at(gate) }) }));
  const pids = [];
  for (const { gate, done } of items) {
    vi.advanceTimersByTime(499);
    await new Promise(setImmediate);
    write(gate, '');
    pids.push(await done);
  }
  expect(pids).toEqual([pid, pid]);
});

test.each([
  ["import 'absent';", { cause: { code: 'ERR_MODULE_NOT_FOUND' } }],
  ['export const job = 1;', { message: expect.stringMatching(/default export must be a function/) }],
  ['export default () => 1;', { message: expect.stringMatching(/must be a function that runs one item/) }],
  ["export default async () => { throw new TypeError('no model'); };", { cause: { message: 'no model' } }],
  ['process.exit(3);', { message: expect.stringMatching(/exit code 3/) }],
  ['await new Promise(() => {});', { code: 'TIMED_OUT' }, { startTimeoutMs: 200 }],
  ['', { code: 'NO_DEVICE' }, { devices: [99] }],
])('open reports a module that does not start: %s', async (source, expected, options = {}) => {
  const { at, write } = scratchFolder();
  write('job.mjs', source);
  const error = await rejectionOf(ProcessPool.open(at('job.mjs'), { devices: [0], ...options }));
  expect(error.message).toMatch(/job.mjs failed to start on device/);
  expect(error).toMatchObject(expected);
});

test('a module that opens a pool of itself is refused', async () => {
  const { at, write } = scratchFolder();
  const source = `
    import { ProcessPool } from '${pathToFileURL(join(root, 'dist/src/tools/pool/index.js'))}';
    if (process.env.IS_NESTED) throw new Error('It has started itself');
    process.env.IS_NESTED = '1';
    await ProcessPool.open(import.meta.url, { devices: [0] });`;
  write('job #1%.mjs', source);
  await expect(ProcessPool.open(at('job #1%.mjs'), { devices: [0] })).rejects.toThrow(/a pool of itself/);
});

test('a module that stops starting costs the spare, and then fails every item', async () => {
  const starts = scratchFolder().at('starts');
  const warnings = captureWarnings();
  noteStartsIn(starts);
  const pool = await openPool({ standby: true });
  appendFileSync(starts, 'refuse\n');

  // With no spare to wait for, the suspect is tried in the last process.
  await expect(pool.run({ act: 'exit' })).rejects.toThrow(/exit code 7/);
  expect(warnings).toEqual([expect.stringMatching(/goes on without a spare.*The model is gone/)]);
  for (const item of ['waiting', 'later'])
    await expect(pool.run(item)).rejects.toThrow(/Gave up after 3 starts in a row.*The model is gone/);
  await pool.close();
  expect(pidsIn(starts).map(isRunning)).toEqual(Array(2 + 3 + 3).fill(false));
});

test('a spare that keeps dying before its first item is not restarted for ever', async () => {
  const { at } = scratchFolder();
  const warnings = captureWarnings();
  noteStartsIn(at('starts'));
  const pool = await openPool({ standby: true });
  const { pid: serving } = await pool.run({ act: 'describe' });
  const spares = () => pidsIn(at('starts')).filter((pid) => pid !== serving);
  for (let start = 0; start < 3; start++) process.kill(await until(() => spares()[start]), 'SIGKILL');
  await until(() => warnings.length > 0);
  expect(warnings).toEqual([expect.stringMatching(/without a spare.*SIGKILL/)]);
  expect(await pool.run({ act: 'describe' })).toMatchObject({ pid: serving });
});
