// What replay asks of the driver, as the simulator counts it.
import { ExecPlace, Kernel, Scheduler } from 'execplace';
import { expect, test } from 'vitest';
import { callsDuring, census, cu, foreignContext, simulator } from '../support/driver.js';
import {
  compileAdd,
  counter,
  expectRejection,
  newScheduler,
  one,
  read,
  untilReplayed,
} from '../support/fixtures.js';

const device = ExecPlace.device(0);
const add = await compileAdd();
const OUT_OF_MEMORY = 2;

function setUp(scheduler = newScheduler()) {
  const x = counter(scheduler);
  const chain = (length, amountOf = () => 1) => {
    for (let i = 0; i < length; i++) scheduler.on(device).launch(add, one, x.readWrite(), amountOf(i));
  };
  const rounds = async (count, length) => {
    for (let round = 0; round < count; round++) {
      chain(length);
      await scheduler.wait();
    }
  };
  return { scheduler, x, chain, rounds };
}

test('a replay is one launch, and patches only the nodes that changed', async () => {
  const { scheduler, chain } = setUp();
  await untilReplayed(scheduler, 50, () => chain(50));
  const callsFor = (amountOf) =>
    callsDuring(['cuLaunchKernel', 'cuGraphLaunch', 'cuGraphExecKernelNodeSetParams'], () => {
      chain(50, amountOf);
      return scheduler.wait();
    });
  expect(await callsFor(() => 1)).toEqual([0, 1, 0]);
  expect(await callsFor((i) => (i < 3 ? 2 : 1))).toEqual([0, 1, 3]);
  expect(await callsFor((i) => (i < 3 ? 2 : 1))).toEqual([0, 1, 0]);
});

test('a long ping-pong loop is cut where its buffers repeat, and needs no patches', async () => {
  const scheduler = newScheduler();
  const buffers = Array.from({ length: 6 }, () => counter(scheduler));
  const run = () => {
    for (let i = 0; i < 24_000; i++) scheduler.on(device).launch(add, one, buffers[i % 6].readWrite(), 1);
    return scheduler.wait();
  };
  await run();
  const [launches, patches] = await callsDuring(['cuGraphLaunch', 'cuGraphExecKernelNodeSetParams'], run);
  expect([launches >= 40, patches]).toEqual([true, 0]);
});

test('what would not pay back its build is left alone', async () => {
  const builds = (action) =>
    callsDuring(['cuGraphCreate'], async () => {
      const setting = setUp(new Scheduler());
      await action(setting);
      await setting.scheduler.close();
    });
  expect(await builds(({ rounds }) => rounds(300, 1))).toEqual([0]);
  expect(await builds(({ rounds }) => rounds(30, 2))).toEqual([0]);
  expect(await builds(({ rounds }) => rounds(3, 500))).toEqual([0]);

  // Each of these stops just when it has been built, until that has cost too much.
  const [fickle] = await builds(async ({ rounds }) => {
    for (let length = 500; length < 540; length++) await rounds(4, length);
  });
  expect(fickle).toBeGreaterThan(0);
  expect(fickle).toBeLessThan(5);
});

test('the cache is bounded, and makes room for what repeats now', async () => {
  const { scheduler, x, chain } = setUp();
  const before = simulator.live('graphExecs');
  for (let length = 900; length < 940; length++) {
    await untilReplayed(scheduler, length, () => chain(length));
    for (let round = 0; round < 4; round++) {
      chain(length);
      scheduler.stats();
    }
  }
  expect(await read(x)).toBe(scheduler.stats().tasks);
  await expect.poll(() => simulator.live('graphExecs') - before).toBe(35);
});

test.each(['cuGraphCreate', 'cuGraphAddKernelNode', 'cuGraphInstantiateWithFlags'])(
  'when %s fails, a loop runs all the same, and a recording rejects',
  async (call) => {
    const { scheduler, x, chain } = setUp();
    simulator.fail(call, 0, OUT_OF_MEMORY);
    chain(20_000);
    expect(await read(x)).toBe(20_000);

    simulator.fail(call, 0, OUT_OF_MEMORY);
    await expectRejection(
      scheduler.record(() => chain(2)),
      'OUT_OF_MEMORY',
      new RegExp(call),
    );
  },
);

test('launches that were sent ahead of a build that fails still run, also with no arguments', async () => {
  const source = 'extern "C" __global__ void idle() {}';
  await using idle = await Kernel.compile({ name: 'idle', params: [], source });
  const scheduler = newScheduler();
  simulator.fail('cuGraphInstantiateWithFlags', 0, OUT_OF_MEMORY);
  const launches = await callsDuring(['cuLaunchKernel'], () => {
    for (let i = 0; i < 20_000; i++) scheduler.on(device).launch(idle, one);
    return scheduler.wait();
  });
  expect(launches).toEqual([20_000]);
});

test.each(['cuGraphLaunch', 'cuGraphExecKernelNodeSetParams'])(
  'when %s fails, the round rejects, and the next is right',
  async (call) => {
    const { scheduler, x, chain } = setUp();
    await untilReplayed(scheduler, 50, () => chain(50));
    simulator.fail(call, call === 'cuGraphLaunch' ? 0 : 20, 1);
    chain(50, () => 2);
    await expectRejection(x.get(), 'CUDA_ERROR', new RegExp(call));
    x.set(Int32Array.of(0));
    chain(50, () => 2);
    expect(await read(x)).toBe(100);
  },
);

test('graphs go with their kernel, their place and their scheduler', async () => {
  const before = census();
  const kernel = await compileAdd();
  const partition = await device.split([16, 'rest']);
  const context = foreignContext();
  const borrowed = ExecPlace.fromContext(context);
  const scheduler = new Scheduler();
  const x = counter(scheduler);
  for (const [code, places] of [
    [kernel, [device]],
    [add, partition.places],
    [add, [borrowed]],
    [add, [device]],
  ]) {
    const round = () => {
      for (let i = 0; i < 20; i++)
        scheduler.on(places[i % places.length]).launch(code, one, x.readWrite(), 1);
    };
    await untilReplayed(scheduler, 20, round);
    await scheduler.record(round);
  }

  const left = [];
  for (const close of [
    () => kernel.close(),
    () => partition.close(),
    () => borrowed.release(),
    () => scheduler.close(),
  ]) {
    await close();
    left.push(simulator.live('graphExecs'));
  }
  expect(left).toEqual([6, 4, 2, 0]);
  cu.destroyContext(context);
  expect(census()).toEqual(before);
});

// The last, since a race faults the simulated device.
test('with edges left out on purpose, the simulator reports the race', async () => {
  const { scheduler, chain } = setUp();
  simulator.ignoreEdges(1);
  await expectRejection(
    untilReplayed(scheduler, 20, () => chain(20)),
    'DEVICE_FAULT',
  );
  expect(simulator.takeViolations()).toMatch(/race: kernel add in node/);
});
