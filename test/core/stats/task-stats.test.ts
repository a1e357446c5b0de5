import { queryObjects } from 'node:v8';
import { ExecPlace } from 'execplace';
import { expect, onTestFinished, test, vi } from 'vitest';
import { addon } from '../../../native/binding.js';
import { Sampler } from '../../../src/core/stats/gpu-time.js';
import { TaskStats } from '../../../src/core/stats/task-stats.js';
import {
  counter,
  expectThrow,
  host,
  MIB,
  mebibytes,
  newGate,
  newLatch,
  newScheduler,
  one,
  split,
  taskTotals,
  until,
  untilReplayed,
} from '../../support/fixtures.js';
import { add, device, hold, longChain, resident } from '../../support/holds.js';

const placesOf = (scheduler) => scheduler.stats({ detailed: true }).places;
const countsOf = (scheduler) =>
  placesOf(scheduler).map(({ place, priority, waiting, done, failed }) => [
    place,
    priority,
    waiting,
    done,
    failed,
  ]);

/** Moves the clock of the figures, and not that of timers. */
function skipTime(milliseconds) {
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + milliseconds);
  onTestFinished(() => clock.mockRestore());
}

test('the plain figures stay twelve numbers, and bad options are refused', () => {
  const scheduler = newScheduler();
  expect(Object.values(scheduler.stats())).toEqual(Array(12).fill(0));
  expect(scheduler.stats({ detailed: true })).toEqual({ ...scheduler.stats(), places: [], devices: [] });
  expectThrow(() => scheduler.stats({ detailed: 1 }), 'INVALID_ARGUMENT', /detailed must be true or false/);
});

test('a task waits until its own work ends, and the age is that of the oldest left', async () => {
  const scheduler = newScheduler();
  const gpu = scheduler.on(device, { priority: 1 });
  const x = await resident(scheduler, gpu);
  const [first, second] = [newLatch(), newLatch()];
  const { done } = longChain(gpu, x).at(-1);
  const held = gpu.launch(hold, one, first.address, x.readWrite()).done;
  await done;
  skipTime(1e6);
  gpu.launch(hold, one, second.address, x.readWrite());
  expect(countsOf(scheduler)).toEqual([['device 0', 1, 2, 21, 0]]);
  expect(placesOf(scheduler)[0].oldestMs).toBeGreaterThan(1e6);

  first.open();
  await held;
  expect(countsOf(scheduler)).toEqual([['device 0', 1, 1, 22, 0]]);
  expect(placesOf(scheduler)[0].oldestMs).toBeLessThan(1e6);
  second.open();
  await scheduler.wait();
  expect(placesOf(scheduler)).toMatchObject([{ waiting: 0, done: 23, oldestMs: 0 }]);
});

test.each([false, true])('every kind of task counts at its own place, with debug %s', async (debug) => {
  const [a, b] = await split([16, 'rest']);
  const scheduler = newScheduler({ debug });
  const [x, y, z] = [counter(scheduler), counter(scheduler), counter(scheduler)];
  const graph = await scheduler.record(() => {
    for (const place of [a, b, b]) scheduler.on(place).launch(add, one, x.readWrite(), 1);
  });
  graph.launch();
  scheduler.on(a).copy(x, y);
  scheduler.on(a, { signal: AbortSignal.abort() }).launch(add, one, z.readWrite(), 1);
  const failing = [
    scheduler.on(host).run([x.write()], () => Promise.reject(new Error('planned'))),
    scheduler.on(b).run([x.read()], () => {}),
    graph.launch(),
  ];
  await Promise.allSettled(failing.map(({ done }) => done));
  await scheduler.wait();
  expect(countsOf(scheduler)).toEqual([
    ['the host place', 0, 0, 0, 1],
    [`${a}`, 0, 0, 2, 2],
    [`${b}`, 0, 0, 2, 3],
  ]);
});

test('a task with a choice counts apart until a place takes it, and keeps its age', async () => {
  const scheduler = newScheduler();
  const places = await split([16, 'rest']);
  const x = await resident(scheduler, scheduler.on(places[0]));
  const [gate, latch] = [newGate(), newLatch()];
  scheduler.on(host).run([x.readWrite()], () => gate.opened);
  scheduler.on(places).launch(hold, one, latch.address, x.readWrite());
  scheduler.on(places, { signal: AbortSignal.abort() }).run([], () => {});
  expect(countsOf(scheduler).at(-1)).toEqual(['a choice of places', 0, 1, 0, 1]);
  skipTime(1e6);
  gate.open();
  await until(() => placesOf(scheduler).at(-1).waiting === 0);
  const [taker, ...others] = placesOf(scheduler).filter(({ waiting }) => waiting > 0);
  expect([places.map(String).includes(taker.place), taker.oldestMs > 1e6, others]).toEqual([true, true, []]);
});

test('once one place of a choice is left, its tasks count there', async () => {
  const scheduler = newScheduler();
  const partition = await device.split([16, 'rest']);
  const executor = scheduler.on([partition.places[0], device]);
  await partition.close();
  await executor.run([], () => {}).done;
  expect(countsOf(scheduler).filter(([, , , done]) => done > 0)).toEqual([['device 0', 0, 0, 1, 0]]);
});

test('any number of priorities makes a few entries', async () => {
  const scheduler = newScheduler();
  for (let priority = -40; priority < 40; priority++) {
    scheduler.on(host, { priority }).run([], () => {});
    scheduler.on(device, { priority, preemptible: true });
  }
  await scheduler.wait();
  const levels = (top) => Array.from({ length: top + 2 }, (_, index) => index - 1);
  expect(placesOf(scheduler).map(({ priority }) => priority)).toEqual([
    ...levels(5),
    ...levels(device.info.maxUrgency),
  ]);
  expect(taskTotals(scheduler).done).toBe(80);
});

test('closed places keep their entries up to a limit, and a namesake continues one', () => {
  const stats = new TaskStats();
  const useOnce = (title, hasEnded = true) => {
    const place = { isOpen: true, titled: () => title };
    const bucket = stats.at({ place, rank: 0 }).add(1, 0);
    if (hasEnded) bucket.noteOutcome(1, undefined, false);
    place.isOpen = false;
  };
  useOnce('draining', false);
  for (let index = 0; index < 200; index++) useOnce(`place ${index}`);
  useOnce('place 199');
  const rows = stats.read().map(({ place, waiting, done }) => [place, waiting, done]);
  expect(rows).toHaveLength(1 + 65 + 1);
  expect([rows[0], ...rows.slice(-2)]).toEqual([
    ['draining', 1, 0],
    ['place 199', 0, 2],
    ['earlier places', 0, 135],
  ]);
});

test('finished tasks are forgotten though nobody reads, and an older one never ends', async () => {
  const counters = new TaskStats().atHost(0);
  counters.add(1, 0);
  const buckets = Array.from({ length: 100 }, (_, window) => new WeakRef(counters.add(1, window + 1)));
  for (const bucket of buckets) bucket.deref().noteOutcome(1, undefined, false);
  await new Promise(setImmediate);
  gc();
  expect(buckets.filter((bucket) => bucket.deref())).toHaveLength(1);
  expect(counters.read(0)).toMatchObject({ waiting: 1, done: 100 });
});

test("an idle scheduler that nobody reads lets go of its finished tasks' sync points", async () => {
  const scheduler = newScheduler({ replay: 'off' });
  const gpu = scheduler.on(device);
  const x = await resident(scheduler, gpu);
  const tasks = longChain(gpu, x);
  await scheduler.wait();
  const ends = tasks.splice(0).map(({ endsAt }) => new WeakRef(endsAt));
  await new Promise(setImmediate);
  gc();
  // The data, the stream and the planner remember the last ones.
  expect(ends.filter((end) => end.deref()).length).toBeLessThan(4);
});

test('a backlog of launches keeps no object for each, which would lengthen the pauses of the collector', async () => {
  const scheduler = newScheduler({ replay: 'off' });
  const gpu = scheduler.on(device);
  const [x, latch] = [await resident(scheduler, gpu), newLatch()];
  gpu.launch(hold, one, latch.address, x.readWrite());
  const before = queryObjects(Object, { format: 'count' });
  for (let i = 0; i < 4000; i++) gpu.launch(add, one, x.readWrite(), 1);
  expect(queryObjects(Object, { format: 'count' }) - before).toBeLessThan(1000);
  expect(taskTotals(scheduler)).toEqual({ waiting: 4001, done: 1, failed: 0 });
  latch.open();
  await scheduler.wait();
  expect(taskTotals(scheduler)).toEqual({ waiting: 0, done: 4002, failed: 0 });
});

test('a body is done at the end of its work, though a later kernel on its stream retired first', async () => {
  const scheduler = newScheduler({ replay: 'off' });
  const gpu = scheduler.on(device);
  const x = await resident(scheduler, gpu);
  const latch = newLatch();
  const body = gpu.run([x.read()], () => {});
  const kernels = Array.from({ length: 8 }, () =>
    gpu.launch(hold, one, latch.address, counter(scheduler).readWrite()),
  );
  await body.done;
  expect(kernels.map(({ endsAt }) => endsAt.timeline)).toContain(body.endsAt.timeline);
  expect(taskTotals(scheduler)).toEqual({ waiting: 8, done: 2, failed: 0 });
});

test('memory is told for each device', async () => {
  const scheduler = newScheduler({ memoryLimit: 64 * MIB });
  const last = ExecPlace.deviceCount() - 1;
  const [kept, cached] = [mebibytes(scheduler, 4), mebibytes(scheduler, 2)];
  scheduler.on(ExecPlace.device(last)).run([kept.write(), cached.write()], () => {});
  cached.close();
  await scheduler.wait();
  expect(scheduler.stats({ detailed: true }).devices).toEqual([
    { device: last, heldBytes: 6 * MIB, liveBytes: 4 * MIB, limitBytes: 64 * MIB },
  ]);
});

test('GPU time is sampled once it is asked for, and neither that nor reading disturbs replay', async () => {
  const takeIntervals = vi.spyOn(addon, 'takeIntervals');
  onTestFinished(() => takeIntervals.mockRestore());
  const scheduler = newScheduler();
  const [gpu, x] = [scheduler.on(device), counter(scheduler)];
  scheduler.on(device, { priority: 1 });
  await untilReplayed(scheduler, 40, () => [longChain(gpu, x), longChain(gpu, x)]);
  expect(takeIntervals).not.toHaveBeenCalled();

  const before = scheduler.stats({ detailed: true });
  longChain(gpu, x);
  expect(taskTotals(scheduler).waiting).toBe(20);
  longChain(gpu, x);
  await scheduler.wait();
  const after = scheduler.stats({ detailed: true });
  expect(after.replayedTasks - before.replayedTasks).toBe(40);
  expect([before, after].map(({ places }) => places.map(({ gpuMs }) => gpuMs > 0))).toEqual([
    [false, false],
    [true, false],
  ]);
});

test("a graph's GPU time counts at each of its places, with its highest priority", async () => {
  const [a, b] = await split([16, 'rest']);
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const graph = await scheduler.record(() => {
    scheduler.on(a, { priority: 1 }).launch(add, one, x.readWrite(), 1);
    scheduler.on(b).launch(add, one, x.readWrite(), 1);
  });
  placesOf(scheduler);
  await graph.launch().done;
  const timed = placesOf(scheduler).filter(({ gpuMs }) => gpuMs > 0);
  expect(timed.map(({ place, priority }) => [place, priority])).toEqual([
    [`${a}`, 1],
    [`${b}`, 1],
  ]);
});

test("ordering another library's stream is no GPU time", async () => {
  const scheduler = newScheduler();
  scheduler.on(device, { priority: -1, preemptible: true });
  placesOf(scheduler);
  scheduler.startAfter(1n);
  await scheduler.wait();
  expect(placesOf(scheduler)).toMatchObject([{ priority: -1, gpuMs: 0 }]);
});

test('weighted samples add up to the time of all operations', async () => {
  const scheduler = newScheduler({ replay: 'off' });
  const gpu = scheduler.on(device);
  const x = await resident(scheduler, gpu);
  const { takeIntervals } = addon;
  let samples = 0;
  // Every operation seems to take 1 ms.
  const spy = vi.spyOn(addon, 'takeIntervals').mockImplementation((...args) => {
    const intervals = takeIntervals(...args);
    samples += intervals.length / 3;
    return intervals.map((value, index) => [value, 0, 1][index % 3]);
  });
  onTestFinished(() => spy.mockRestore());
  placesOf(scheduler);
  for (let chain = 0; chain < 50; chain++) longChain(gpu, x);
  await scheduler.wait();
  expect(Math.abs(placesOf(scheduler)[0].gpuMs - 1000)).toBeLessThan(300);
  expect(samples).toBeLessThan(200);
});

test('the sampler is unbiased for a long operation at any position, and times a light load in full', () => {
  const random = vi.spyOn(Math, 'random');
  onTestFinished(() => random.mockRestore());
  const [sampler, periods, sums] = [new Sampler(), 2000, Array(200).fill(0)];
  for (let period = 0; period < periods; period++) {
    random.mockReturnValue(period / periods);
    sampler.noteTime(100 * period);
    const weights = sums.map(() => sampler.nextWeight());
    if (period % 100 === 0) expect(weights.slice(0, 4)).toEqual([1, 1, 1, 1]);
    for (const [index, weight] of weights.entries()) sums[index] += weight / periods;
  }
  expect(sums).toEqual(sums.map(() => expect.closeTo(1, 1)));
});
