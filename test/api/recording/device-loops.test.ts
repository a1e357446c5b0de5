import { DataPlace, ExecPlace } from 'execplace';
import { afterAll, expect, test } from 'vitest';
import { callsDuring, cu, isSimulated } from '../../support/driver.js';
import {
  compileAdd,
  compileMarkSm,
  counter,
  expectRejection,
  host,
  newScheduler,
  one,
  openGpuPlaces,
  read,
  smsOf,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const { places, close } = await openGpuPlaces();
afterAll(close);
const add = await compileAdd();

const adding = (executor, data, amount) => executor.launch(add, one, data.readWrite(), amount);

test.each(Object.entries(places))(
  'a graph repeats a fixed number of times at %s, at each launch',
  async (_, place) => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    for (const times of [0, 1, 300]) {
      const graph = await scheduler.record(() => adding(scheduler.on(place), x, 2), { times });
      x.set(Int32Array.of(5));
      graph.launch();
      graph.launch();
      expect(await read(x)).toBe(5 + 4 * times);
      await graph.close();
    }
  },
);

test('a while tests its value before each round, and stops at its cap', async () => {
  const scheduler = newScheduler();
  const [left, rounds] = [counter(scheduler), counter(scheduler)];
  const gpu = scheduler.on(device);
  const graph = await scheduler.record(() => [adding(gpu, left, -1), adding(gpu, rounds, 1)], {
    while: left,
    atMost: 50,
  });
  for (const start of [7, 0, 50, 256, 1]) {
    left.set(Int32Array.of(start));
    rounds.set(Int32Array.of(0));
    graph.launch();
    expect([await read(rounds), await read(left)]).toEqual([Math.min(start, 50), Math.max(start - 50, 0)]);
  }
  expect(graph.toGraphology().mapNodes((key, { name }) => `${key} ${name}`)).toEqual(['0 add', '1 add']);
});

test.each([
  ['float32', -0, 0],
  ['float64', 5e-324, 3],
  ['float16', -0, 0],
  ['float32', Number.NaN, 3],
  ['int8', -128, 3],
  ['int64', -(2n ** 63n), 3],
])('a value of %s that is %s gives %d of 3 rounds', async (dtype, fill, expected) => {
  const scheduler = newScheduler();
  const [flag, x] = [scheduler.data({ dtype, shape: [], fill }), counter(scheduler)];
  (await scheduler.record(() => adding(scheduler.on(device), x, 1), { while: flag, atMost: 3 })).launch();
  expect(await read(x)).toBe(expected);
});

test('a round may have bodies, sets and temporaries, and with no round the outputs keep their contents', async () => {
  const scheduler = newScheduler();
  const [isOn, x, copy] = [
    counter(scheduler),
    counter(scheduler, { fill: 3 }),
    scheduler.data(Int32Array.of(-1)),
  ];
  const gpu = scheduler.on(places['a small partition']);
  const copying = (to, from) =>
    gpu.run(
      [to.write(), from.read()],
      ([a, b], { stream }) => void cu.copyAsync(a.pointer, b.pointer, 4, stream),
    );
  const round = () => {
    const temporary = counter(scheduler);
    copying(temporary, x);
    adding(gpu, temporary, 10);
    copying(copy, temporary);
    temporary.close();
    isOn.set(Int32Array.of(0));
  };
  const graph = await scheduler.record(round, { while: isOn, atMost: 1000 });
  graph.launch();
  expect(await read(copy)).toBe(-1);
  isOn.set(Int32Array.of(1));
  graph.launch();
  expect([await read(copy), await read(isOn)]).toEqual([13, 0]);
});

test('its kernels stay in their partition', async () => {
  const place = places['a small partition'];
  const [allowed, markSm] = [await smsOf(place), await compileMarkSm()];
  const scheduler = newScheduler();
  const seen = scheduler.data({ dtype: 'uint8', shape: [256], fill: 0 });
  const round = () => scheduler.on(place).launch(markSm, { grid: 200, block: 32 }, seen.readWrite());
  (await scheduler.record(round, { times: 3 })).launch();
  const marks = await seen.get();
  expect(new Set([...marks.keys()].filter((sm) => marks[sm]))).toEqual(allowed);
});

test.skipIf(!isSimulated)('all its rounds take the host one launch, and no copy', async () => {
  const scheduler = newScheduler();
  const left = counter(scheduler, { fill: 100 });
  const graph = await scheduler.record(() => adding(scheduler.on(device), left, -1), {
    while: left,
    atMost: 1000,
  });
  const calls = await callsDuring(
    ['cuGraphLaunch', 'cuLaunchKernel', 'cuMemcpyAsync'],
    () => graph.launch().done,
  );
  expect(calls).toEqual([1, 0, 0]);
  expect(await read(left)).toBe(0);
});

test('misuse is refused', async () => {
  const scheduler = newScheduler();
  const [x, closed] = [counter(scheduler), counter(scheduler)];
  closed.close();
  const gpu = scheduler.on(device);
  const refused = (options, message, code = 'INVALID_ARGUMENT', round = () => adding(gpu, x, 1)) =>
    expectRejection(scheduler.record(round, options), code, message);
  for (const times of [-1, 1.5, Infinity, '3']) await refused({ times }, /times must be an integer/);
  await refused(3, /must be an object/);
  await refused({ repeat: 3 }, /no option 'repeat'/);
  await refused({ while: x }, /atMost must be an integer/);
  await refused({ while: x, atMost: 1, times: 1 }, /times must be left out/);
  for (const flag of [undefined, true, x.read(), scheduler.token(), counter(scheduler, { shape: [2] })])
    await refused({ while: flag, atMost: 1 }, /while must be data with one element/);
  await refused({ while: closed, atMost: 1 }, /closed/, 'CLOSED');
  await refused({ while: counter(newScheduler()), atMost: 1 }, /another scheduler/);

  const elsewhere = () => [adding(gpu, x, 1), adding(scheduler.on(places['a small partition']), x, 1)];
  await refused({ times: 2 }, /Task #2 .* runs at .* has one place/, 'UNSUPPORTED', elsewhere);
  const managed = () => gpu.launch(add, one, x.readWrite(DataPlace.managed()), 1);
  await refused({ times: 2 }, /uses data #1 .* in managed/, 'UNSUPPORTED', managed);
  await refused({ times: 2 }, /host place/, 'UNSUPPORTED', () => scheduler.on(host).parallelFor(1, {}, ''));
  expect(await read(x)).toBe(0);
});
