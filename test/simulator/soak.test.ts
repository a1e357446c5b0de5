import { expect, test } from 'vitest';
import { runNode } from '../support/program.js';

test('a short soak gives right results, with every fate of a request', async () => {
  const { status, stdout, stderr } = await runNode([
    '--expose-gc',
    'dist/bench/soak/main.js',
    '--tasks',
    '20000',
  ]);
  expect({ status, stderr: stderr.replace(/^.*\] Now .*\n/gm, '') }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toMatch(/All results were right: .* 3 were served, 1 failed and 1 were aborted/);
});

test('the watchdog names the step in which the main thread is stuck, and ends the process', async () => {
  const program = `import('./dist/bench/soak/watchdog.js').then(({ startWatchdog }) => {
    startWatchdog({ progressSeconds: 0.05, stallSeconds: 1 })('waiting for ever');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  })`;
  const { signal, stderr } = await runNode(['-e', program]);
  expect(signal).toBe('SIGKILL');
  expect(stderr).toMatch(/\] Now .*Error: The soak stalled for 1 s while waiting for ever/s);
});
