import { expect, test } from 'vitest';
import { callsDuring, isSimulated } from '../../support/driver.js';
import {
  compileAdd,
  counter,
  first,
  MIB,
  newScheduler,
  one,
  split,
  untilReplayed,
} from '../../support/fixtures.js';

/** Each of these waits for the device, or holds up other threads' launches. */
const STALLING = [
  'cuMemFree',
  'cuMemHostUnregister',
  'cuKernelGetFunction',
  'cuFuncLoad',
  'cuLibraryUnload',
  'cuGreenCtxCreate',
  'cuGraphExecDestroy',
  'cuStreamSynchronize',
  'cuEventSynchronize',
];

test.skipIf(!isSimulated)(
  "no call waits for the device under a steady mix, nor at a kernel's first launch",
  async () => {
    const [small, large] = await split([16, 'rest']);
    const [add, unused] = [await compileAdd(), await compileAdd()];
    const scheduler = newScheduler();
    const cells = Array.from({ length: 64 }, () => counter(scheduler));
    const loop = () => {
      for (const cell of cells) scheduler.on(large).launch(add, one, cell.readWrite(), 1);
    };
    const request = async (place, priority, kernel, length) => {
      const scope = scheduler.scope({ priority });
      const x = scope.data(new Int32Array(length));
      scope.on(place).launch(kernel, one, x.readWrite(), 7);
      expect(await first(x)).toBe(7);
      await scope.close();
    };
    await request(small, 1, add, 1);
    await untilReplayed(scheduler, cells.length, loop);

    const calls = await callsDuring(STALLING, async () => {
      for (let round = 1; round <= 20; round++) {
        loop();
        await Promise.all([request(large, 0, add, (round * MIB) / 8), request(small, 1, unused, round)]);
      }
    });
    expect(STALLING.filter((_, index) => calls[index] > 0)).toEqual([]);
  },
);
