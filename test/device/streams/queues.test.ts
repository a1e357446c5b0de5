import { ExecPlace, Scheduler } from 'execplace';
import { describe, expect, onTestFinished, test } from 'vitest';
import { kernelStreamsFor, sideBranchesFor, streamsFor } from '../../../places/queue-share.js';
import { driverPath, isSimulated, simulator } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
  counter,
  isPending,
  newLatch,
  newScheduler,
  one,
  read,
  split,
  untilReplayed,
} from '../../support/fixtures.js';
import { range } from '../../support/pipelines.js';
import { runProgram } from '../../support/program.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);

/** Other users of the device, each with a claim on its queues. Gives what ends them. */
async function crowd(count) {
  const schedulers = range(count).map(() => new Scheduler());
  const leave = () => Promise.all(schedulers.map((scheduler) => scheduler.close()));
  onTestFinished(leave);
  await Promise.all(schedulers.map((scheduler) => scheduler.on(device).run([], () => {}).done));
  return leave;
}

/** How many streams a burst of independent tasks gets, once the place has heard of its share. */
async function streamsOf(executor) {
  await executor.run([], () => {}).done;
  return new Set(await Promise.all(range(16).map(() => executor.run([], (_, { stream }) => stream).done)))
    .size;
}

describe('CUDA_DEVICE_MAX_CONNECTIONS', () => {
  const SHARED_BY_FOUR = `
    const executors = [0, 1, 2, 3].map(() => new Scheduler().on(ExecPlace.device(0)));
    for (const executor of executors) await executor.run([], () => {}).done;
    const tasks = Array.from({ length: 16 }, () => executors[3].run([], (_, { stream }) => stream).done);
    print([process.env.CUDA_DEVICE_MAX_CONNECTIONS ?? null, new Set(await Promise.all(tasks)).size]);`;
  const unset = { CUDA_DEVICE_MAX_CONNECTIONS: undefined };

  test('is raised if it is unset', async () => {
    expect(await runProgram(SHARED_BY_FOUR, unset)).toEqual([['32', 4]]);
  });

  test.each([
    ['4', 1],
    ['64', 4],
    ['many', 2],
  ])('stays %s, and the streams are budgeted by it', async (value, streams) => {
    expect(await runProgram(SHARED_BY_FOUR, { CUDA_DEVICE_MAX_CONNECTIONS: value })).toEqual([
      [value, streams],
    ]);
  });

  test('stays unset once another library has opened the driver', async () => {
    const open = `(await import('koffi')).default.load(process.env.DRIVER).func('int cuInit(int)')(0);`;
    expect(await runProgram(open + SHARED_BY_FOUR, { ...unset, DRIVER: driverPath })).toEqual([[null, 2]]);
  });
});

test('streams and branches together never exceed a share, and there is always a stream', () => {
  for (let share = 1; share <= 32; share++) {
    const [usual, widest] = [sideBranchesFor(share, 1), sideBranchesFor(share, kernelStreamsFor(share))];
    expect(streamsFor('compute', share) + usual).toBe(share);
    expect(kernelStreamsFor(share) + widest).toBe(share);
    expect(usual).toBeGreaterThanOrEqual(0);
    expect(Math.min(widest, 7)).toBe(Math.min(usual, 7));
    expect(streamsFor('upload', share)).toBe(Math.min(share, 2));
  }
  expect([1, 2, 4, 6, 8, 16].map((share) => streamsFor('compute', share))).toEqual([1, 2, 2, 3, 4, 4]);
  expect([1, 4, 10, 16, 32, Infinity].map(kernelStreamsFor)).toEqual([1, 2, 4, 9, 16, 16]);
});

test("a place's streams follow its share down and up again", async () => {
  const executor = newScheduler().on(device);
  expect(await streamsOf(executor)).toBe(4);
  const leave = await crowd(7);
  expect(await streamsOf(executor)).toBe(2);
  await leave();
  expect(await streamsOf(executor)).toBe(4);
});

test('picked streams keep to a share too', async () => {
  const [place] = await split([8]);
  await crowd(15);
  expect(new Set(range(8).map(() => place.pickStream())).size).toBe(2);
});

test('a task gets through beside more held kernels than the device has queues', async () => {
  const [urgent, ...others] = await split(range(10).map(() => 8));
  const scheduler = newScheduler({ replay: 'off' });
  const x = counter(scheduler);
  for (const place of [urgent, ...others]) await scheduler.on(place).launch(add, one, x.readWrite(), 1).done;

  const latch = newLatch();
  for (const place of others) range(8).map(() => scheduler.on(place).launch(hold, one, latch.address, null));
  expect(await isPending(scheduler.wait())).toBe(true);
  await scheduler.on(urgent).launch(add, one, x.readWrite(), 1).done;
  expect(await isPending(scheduler.wait())).toBe(true);
  latch.open();
  expect(await read(x)).toBe(11);
});

test('work gets a stream when a shrunken share leaves only one that waits for another place', async () => {
  const [here, there] = await split([8, 8]);
  const scheduler = newScheduler({ replay: 'off' });
  const [held, free] = [counter(scheduler), counter(scheduler)];
  await crowd(32);
  const latch = newLatch();
  scheduler.on(there).launch(hold, one, latch.address, held.readWrite());
  const tied = scheduler.on(here).launch(add, one, held.readWrite(), 1);
  await scheduler.on(here).launch(add, one, free.readWrite(), 5).done;
  expect(await isPending(tied.done)).toBe(true);
  latch.open();
  expect([await read(held), await read(free)]).toEqual([2, 5]);
});

test('finishInto() does not wait for the GPU, however small the share', async () => {
  const scheduler = newScheduler();
  const [place] = await split([8]);
  const [x, stream] = [counter(scheduler), place.pickStream()];
  await crowd(32);
  scheduler.startAfter(stream);
  await scheduler.wait();
  const latch = newLatch();
  const { done } = scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
  await scheduler.finishInto(stream);
  expect(await isPending(done)).toBe(true);
  latch.open();
  expect(await read(x)).toBe(1);
});

describe('graphs', () => {
  test.skipIf(!isSimulated)('are built again, narrower, when their share has shrunk', async () => {
    const scheduler = newScheduler();
    const cells = range(512).map(() => counter(scheduler));
    let rounds = 0;
    const round = () => {
      rounds++;
      for (const cell of cells) scheduler.on(device).launch(add, one, cell.readWrite(), 1);
    };
    await untilReplayed(scheduler, cells.length, round);
    const builds = simulator.calls('cuGraphInstantiateWithFlags');
    await crowd(7);
    for (let i = 0; i < 3; i++) await untilReplayed(scheduler, cells.length, round);
    expect(simulator.calls('cuGraphInstantiateWithFlags') - builds).toBe(1);
    expect(new Set(await Promise.all(cells.map(read)))).toEqual(new Set([rounds]));
  });

  test.each([
    ['run side by side within the share', 0, false],
    ['take turns beyond it', 3, true],
  ])('with several branches %s', async (_, others, waits) => {
    await crowd(others);
    const scheduler = newScheduler();
    const gpu = scheduler.on(device);
    const latch = newLatch();
    const held = await scheduler.record(
      () => void range(4).map(() => gpu.launch(hold, one, latch.address, null)),
    );
    const cells = range(4).map(() => counter(scheduler));
    const free = await scheduler.record(
      () => void cells.map((cell) => gpu.launch(add, one, cell.readWrite(), 1)),
    );
    await free.launch().done;

    held.launch();
    const { done } = free.launch();
    if (!waits) await done;
    expect(await isPending(done)).toBe(waits);
    latch.open();
    expect(await Promise.all(cells.map(read))).toEqual([2, 2, 2, 2]);
  });
});
