// Many tests show that work does not wait by holding back what it must not wait for. They rely on these failures.
import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { compileHold, newLatch, newScheduler, one } from './support/fixtures.js';
import { runNode } from './support/program.js';

const briefHold = await compileHold(0.05);

describe('a test that waits for a hold', () => {
  const waitFor = (latch) =>
    newScheduler().on(ExecPlace.device(0)).launch(briefHold, one, latch.address, null).done;

  test('passes if it opens the latch first', async () => {
    const latch = newLatch();
    latch.open();
    await waitFor(latch);
  });

  test.fails('fails if it opens the latch only afterwards', async () => {
    const latch = newLatch();
    await waitFor(latch);
    latch.open();
  });
});

test('a program that has to be stopped is an error, even if it then ends with status 0', async () => {
  const program = "process.on('SIGTERM', () => process.exit(0)); setInterval(() => {}, 1000)";
  await expect(runNode(['-e', program], {}, 1000)).rejects.toThrow(/timed out/);
});
