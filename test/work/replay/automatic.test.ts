import { ExecPlace, Kernel, type Task } from 'execplace';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CudaGraph } from '../../../src/work/graphs/cuda-graph.js';
import { scrambled, setUp } from '../../support/cells.js';
import {
  compileStep,
  counter,
  expectRejection,
  host,
  newGate,
  one,
  read,
  replayedBy,
  split,
  stepped,
  untilReplayed,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const step = await compileStep();

describe('a loop that awaits each round', () => {
  test.each([2, 7, 300, 1024, 1025, 5000])('replays a round of %i tasks whole', async (length) => {
    const { scheduler, gpu, words } = setUp();
    const round = scrambled(length);
    await untilReplayed(scheduler, length, () => {
      for (const [to, from] of round) words.step(gpu, to, from);
    });
    await words.check();
  });

  test("with replay 'off' replays nothing", async () => {
    const { scheduler, gpu, words } = setUp({ replay: 'off' });
    for (let i = 0; i < 20_000; i++) words.step(gpu, 0);
    await words.check();
    expect(scheduler.stats().replayedTasks).toBe(0);
  });

  test('takes new scalars, swapped buffers, new executors and alternating geometries', async () => {
    const { scheduler, words } = setUp();
    const x = counter(scheduler);
    let salt = 0;
    const round = () => {
      const from = salt % 2;
      for (let i = 0; i < 9; i++) words.step(scheduler.on(device, { name: `${i}` }), 1 - from, from, ++salt);
      for (const grid of [1, [1, 1], 1])
        scheduler.on(device).launch(step, { grid, block: 1 }, x.write(), false, null, salt);
      scheduler.on(device).launch(step, { ...one, sharedBytes: 16 }, x.readWrite(), true, null, 0);
    };
    await untilReplayed(scheduler, 13, round);
    for (let i = 0; i < 5; i++) expect(await replayedBy(scheduler, round)).toBe(13);
    await words.check();
    expect(await read(x)).toBe(31 * salt);
  });

  test('takes new inputs through set, and gives each get and done its own round', async () => {
    const { scheduler, gpu } = setUp();
    const [x, y] = [counter(scheduler), counter(scheduler)];
    const [results, expected] = [[], []];
    const round = () => {
      x.set(Int32Array.of(expected.length));
      const tasks = Array.from({ length: 20 }, () => gpu.launch(step, one, y.write(), false, x.read(), 5));
      results.push(tasks[3].done.then(() => got));
      const got = read(y);
      expected.push(expected.length + 5);
    };
    await untilReplayed(scheduler, 20, round);
    for (let i = 0; i < 10; i++) round();
    expect(await Promise.all(results)).toEqual(expected);
  });

  test('runs a round that deviates eagerly, and then replays again', async () => {
    const { scheduler, gpu, words } = setUp();
    const usual = scrambled(40);
    const run = (round) => () => {
      for (const [to, from] of round) words.step(gpu, to, from);
    };
    await untilReplayed(scheduler, 40, run(usual));
    const [to, from] = usual[20];
    for (const other of [
      usual.with(20, [to, (from + 1) % 8]),
      usual.with(20, [to]),
      usual.slice(1),
      [...usual, [0]],
    ])
      expect(await replayedBy(scheduler, run(other))).toBe(0);
    expect(await replayedBy(scheduler, run(usual))).toBe(40);
    await words.check();
  });

  test('skips only the dependents of a poisoned input', async () => {
    const { scheduler, gpu, words } = setUp();
    const [input, output] = [counter(scheduler), counter(scheduler)];
    let dependent: Task;
    const round = () => {
      for (let i = 0; i < 10; i++) words.step(gpu, 0);
      dependent = gpu.launch(step, one, output.write(), false, input.read(), 0);
    };
    await untilReplayed(scheduler, 11, round);
    await expectRejection(
      scheduler.on(host).run([input.write()], () => Promise.reject(new Error('no'))).done,
      'TASK_FAILED',
    );
    expect(await replayedBy(scheduler, round)).toBe(0);
    await expectRejection(dependent.done, 'DEPENDENCY_FAILED');
    input.set(Int32Array.of(4));
    expect(await replayedBy(scheduler, round)).toBe(11);
    expect(await read(output)).toBe(4);
    await words.check();
  });
});

describe('a long loop', () => {
  test.each([1, 3, 64, 513, 3001])('that never yields replays with a period of %i', async (period) => {
    const { scheduler, gpu, words } = setUp();
    const round = scrambled(period);
    const run = (tasks) => {
      for (let i = 0; i < tasks; i++) words.step(gpu, ...round[i % period], i);
    };
    run(20 * Math.max(period, 1000));
    expect(await replayedBy(scheduler, () => run(20_000))).toBeGreaterThan(16_000);
    await words.check();
  });

  test('falls into step with an outer loop, around an inner one', async () => {
    const { scheduler, gpu, words } = setUp();
    const inner = scrambled(32);
    const run = (rounds) => {
      for (let round = 0; round < rounds; round++) {
        for (let i = 0; i < 32 * 45; i++) words.step(gpu, ...inner[i % 32]);
        words.step(gpu, 7);
      }
    };
    run(15);
    expect(await replayedBy(scheduler, () => run(15))).toBeGreaterThan(19_000);
    await words.check();
  });

  test('that awaits ready() replays, and its last tasks go out unasked', async () => {
    const { scheduler, gpu, words } = setUp();
    const round = scrambled(37);
    let last: Task;
    for (let i = 0; i < 60_000; i++) {
      await scheduler.ready(device);
      last = words.step(gpu, ...round[i % 37]);
    }
    await new Promise(setImmediate);
    await last.done;
    expect(scheduler.stats().replayedTasks).toBeGreaterThan(20_000);
    await words.check();
  });

  test.each([
    ['small', 1, Infinity],
    ['large', 1 << 18, Infinity],
    ['large, under a limit', 1 << 16, 16 << 20],
  ])('replays with temporaries that are %s, in bounded memory', async (_, length, memoryLimit) => {
    const { scheduler, gpu } = setUp({ memoryLimit });
    const x = counter(scheduler);
    let expected = 0;
    for (let round = 0; round < 6000; round++) {
      const temporary = scheduler.data({ dtype: 'int32', shape: [length] });
      gpu.launch(step, one, temporary.write(), false, x.read(), round);
      gpu.launch(step, one, x.readWrite(), true, temporary.read(), 0);
      temporary.close();
      expected = stepped(expected, (expected + round) | 0, 0);
    }
    expect(await read(x)).toBe(expected);
    expect(scheduler.stats().replayedTasks).toBeGreaterThan(6000);
    expect(scheduler.stats().peakDeviceBytes).toBeLessThan(48 << 20);
  });

  test.each([
    ['the host', host],
    ['the GPU', device],
  ])('calls every body at %s, and replays the launches between them', async (_, place) => {
    const { scheduler, gpu, words } = setUp();
    let calls = 0;
    for (let round = 0; round < 300; round++) {
      for (let i = 0; i < 20; i++) words.step(gpu, 0, 1 + (i % 3));
      scheduler.on(place).run([words.cells[0].data.readWrite()], () => void calls++);
    }
    await words.check();
    expect(calls).toBe(300);
    expect(scheduler.stats().replayedTasks).toBeGreaterThan(1000);
  });

  test('replays when it was all held behind a host task', async () => {
    const { scheduler, gpu, words } = setUp();
    const gate = newGate();
    scheduler.on(host).run([words.cells[0].data.readWrite()], () => gate.opened);
    for (let i = 0; i < 20_000; i++) words.step(gpu, i % 2, 1 - (i % 2), i);
    expect(scheduler.stats().replayedTasks).toBe(0);
    gate.open();
    await words.check();
    expect(scheduler.stats().replayedTasks).toBeGreaterThan(15_000);
  });
});

describe('tenants that share a scheduler', () => {
  test('each replay their own loop, however they interleave and though they read the same data', async () => {
    const places = await split([16, 'rest']);
    const { scheduler, words } = setUp();
    const loops = [37, 301].map((period) => ({ round: scrambled(period), done: 0 }));
    const turns = scrambled(4999).flat();
    for (let i = 0; i < 60_000; i++) {
      const tenant = turns[i % turns.length] % 2;
      const loop = loops[tenant];
      const [to, from] = loop.round[loop.done++ % loop.round.length];
      words.step(scheduler.on(places[tenant]), 8 * tenant + to, from === 0 ? 16 : 8 * tenant + from);
      if (i % 20_000 === 777) words.step(scheduler.on(device), 16);
    }
    await words.check();
    expect(scheduler.stats().replayedTasks).toBeGreaterThan(30_000);
  });

  test('do not take the memory that earlier tasks need for a temporary', async () => {
    const { scheduler, gpu } = setUp({ memoryLimit: 64 << 20 });
    const mebibytes = (count) => scheduler.data({ dtype: 'int32', shape: [count << 18] });
    const [large, temporary, later] = [52, 8, 8].map(mebibytes);
    await gpu.launch(step, one, large.write(), false, null, 1).done;
    gpu.launch(step, one, temporary.write(), false, null, 2);
    gpu.launch(step, one, large.write(), false, temporary.read(), 3);
    temporary.close();
    gpu.run([later.write()], () => {});
    expect(await large.get({ length: 1 })).toEqual(Int32Array.of(5));
  });
});

test('an unexpected error in a replay fails its tasks, and is not hidden by eager launches', async () => {
  const { scheduler, gpu, words } = setUp();
  const round = () => Array.from({ length: 40 }, () => words.step(gpu, 0));
  await untilReplayed(scheduler, 40, round);
  const bug = new TypeError('a bug');
  const launch = vi.spyOn(CudaGraph.prototype, 'launch').mockImplementation(() => {
    throw bug;
  });
  onTestFinished(() => launch.mockRestore());
  round();
  expect((await expectRejection(scheduler.wait(), 'TASK_FAILED', /a bug/)).cause).toBe(bug);
});

test('a launch that is long enough to hide its cost does not wait for the rest of its segment', async () => {
  await using idle = await Kernel.compile({ name: 'idle', params: [], source: '__global__ void idle() {}' });
  const { scheduler, gpu } = setUp();
  await gpu.launch(idle, one).done;
  const isPlannedWithinWindow = async (geometry) => {
    const task = gpu.launch(idle, geometry);
    for (let count = 0; count < 300; count++) gpu.launch(idle, one);
    const { isRetired } = task;
    await scheduler.wait();
    return isRetired;
  };
  expect(await isPlannedWithinWindow(one)).toBe(false);
  expect(await isPlannedWithinWindow({ grid: 4096, block: 1024 })).toBe(true);
});
