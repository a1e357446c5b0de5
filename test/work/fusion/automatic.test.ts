// Loops that repeat become one kernel, and stay tasks of their own.
import { setTimeout } from 'node:timers/promises';
import { startTrace } from 'execplace/lab';
import { describe, expect, test } from 'vitest';
import { callsDuring, isSimulated } from '../../support/driver.js';
import {
  expectRejection,
  expectThrow,
  host,
  isPending,
  MIB,
  newGate,
  newScheduler,
  untilReplayed,
} from '../../support/fixtures.js';
import {
  chain,
  DOUBLE,
  device,
  distinct,
  fusedBy,
  INCREMENT,
  map,
  N,
  prepare,
  SQUARE,
  untilFused,
  vector,
} from '../../support/fusion.js';
import { occupy, warm } from '../../support/holds.js';

async function prepared(options) {
  const scheduler = newScheduler(options);
  const [x, y] = [vector(scheduler, 1), vector(scheduler, 0)];
  const round = (executors?) => chain(scheduler, x, y, executors);
  await prepare(scheduler, round);
  return { scheduler, x, y, round };
}

const fail = () => {
  throw new Error('planned');
};

test('a round is fused once it has repeated, and then replayed', async () => {
  const scheduler = newScheduler();
  const [x, y] = [vector(scheduler, 1), vector(scheduler)];
  const round = () => chain(scheduler, x, y);
  for (let rounds = 0; rounds < 20; rounds++) expect(await fusedBy(scheduler, round)).toBe(0);
  await untilFused(scheduler, round);
  const rounds = () => Array.from({ length: 50 }, round);
  await untilReplayed(scheduler, 150, rounds);
  x.set(new Int32Array(N).fill(3));
  expect(await fusedBy(scheduler, rounds)).toBe(150);
  expect(await distinct(y)).toEqual([49]);
});

test('with fuse: false, or in a trace, nothing is fused', async () => {
  const apart = await prepared({ fuse: false });
  expect(await fusedBy(apart.scheduler, apart.round)).toBe(0);
  const { scheduler, round } = await prepared();
  const trace = startTrace(scheduler);
  expect(await fusedBy(scheduler, round)).toBe(0);
  await trace.stop();
  expect(await fusedBy(scheduler, round)).toBe(3);
  expectThrow(() => newScheduler({ fuse: 'off' }), 'INVALID_ARGUMENT', /fuse/);
});

test('temporaries get no memory, at any size', async () => {
  const { scheduler } = await prepared();
  const [x, y] = [1, 0].map((fill) => scheduler.data({ dtype: 'int32', shape: [MIB], fill }));
  await map(scheduler.on(device), x, y, DOUBLE).done;
  const { deviceBytes } = scheduler.stats();
  expect(await fusedBy(scheduler, () => chain(scheduler, x, y))).toBe(3);
  expect(scheduler.stats().deviceBytes).toBe(deviceBytes);
  expect(await distinct(y)).toEqual([9]);
});

test.runIf(isSimulated)('each round is one launch, however many come before a wait', async () => {
  const { scheduler, round } = await prepared({ replay: 'off' });
  const rounds = () => fusedBy(scheduler, () => Array.from({ length: 70 }, () => round()));
  expect(await callsDuring(['cuLaunchKernel'], rounds)).toEqual([70]);
});

test('loops of another priority, size or place stay apart', async () => {
  const { scheduler, x, y, round } = await prepared();
  const gpu = scheduler.on(device);
  expect(await fusedBy(scheduler, () => round([gpu, scheduler.on(device, { priority: 1 })]))).toBe(0);
  expect(await fusedBy(scheduler, () => round([gpu, scheduler.on(host)]))).toBe(0);
  expect(await distinct(y)).toEqual([9]);

  const t = vector(scheduler, 0);
  const both = (count) => {
    gpu.parallelFor(count, { a: x.read(), b: t.readWrite() }, DOUBLE);
    map(gpu, t, y, INCREMENT);
  };
  await prepare(scheduler, () => both(N));
  expect(await fusedBy(scheduler, () => both(N - 1))).toBe(0);
  expect(await distinct(y)).toEqual([3, 1]);
  expect(await fusedBy(scheduler, () => both(N))).toBe(2);
  expect([await distinct(t), await distinct(y)]).toEqual([[2], [3]]);
});

test('a plan is not reused for loops whose data is shared otherwise', async () => {
  const scheduler = newScheduler();
  const gpu = scheduler.on(device);
  const [x, y] = [vector(scheduler, 1), vector(scheduler, 0)];
  const whole = scheduler.data({ dtype: 'int32', shape: [N + 1], fill: 0 });
  const [head, tail] = [whole.rows(0, N), whole.rows(1, N + 1)];
  const through = (written, read) => () => [map(gpu, x, written, DOUBLE), map(gpu, read, y, INCREMENT)];
  await prepare(scheduler, through(head, head));
  expect(await fusedBy(scheduler, through(head, head))).toBe(2);
  expect(await distinct(y)).toEqual([3]);
  expect(await fusedBy(scheduler, through(head, tail))).toBe(0);
  expect(await distinct(y)).toEqual([3, 1]);
});

test("a fused job that has overtaken others keeps its place when another tenant's job joins their sequence", async () => {
  const scheduler = newScheduler();
  const [gpu, other] = [scheduler.on(device), scheduler.on(device, { priority: 1 })];
  const [x, y, z, result] = [1, 0, 0, 0].map((fill) => vector(scheduler, fill));
  const factor = scheduler.data({ dtype: 'int32', shape: [] });
  const setFactor = () => gpu.parallelFor([], { f: factor.write() }, 'f = 10;');
  const flip = () =>
    gpu.parallelFor(N, { f: factor.read(), a: y.read(), b: z.write() }, `b[i] = f * a[${N - 1} - i];`);
  await prepare(scheduler, () => [setFactor(), flip()]);
  await fusedBy(scheduler, () => [map(gpu, x, result, DOUBLE), map(gpu, x, result, INCREMENT)]);
  const round = () => [
    map(gpu, x, result, DOUBLE),
    setFactor(),
    map(gpu, x, y, INCREMENT),
    flip(),
    map(other, z, result, DOUBLE),
  ];
  expect([await fusedBy(scheduler, round), await distinct(result)]).toEqual([2, [40]]);
});

test('loops that stay apart free their data as early as without fusion', async () => {
  const peakOf = async (fuse) => {
    const scheduler = newScheduler({ fuse, replay: 'off' });
    const newData = (fill?) => scheduler.data({ dtype: 'int32', shape: [MIB / 4], fill });
    let x = newData(1);
    for (const steps of [1, 20]) {
      for (let step = 0; step < steps; step++) {
        using previous = x;
        x = newData();
        map(scheduler.on(device), previous, x, INCREMENT);
        using input = newData(1);
        scheduler.on(device).parallelFor(x.shape, { a: input.read(), b: x.readWrite() }, DOUBLE);
      }
      await scheduler.wait();
    }
    return scheduler.stats().peakDeviceBytes;
  };
  expect(await peakOf(true)).toBe(await peakOf(false));
});

test("data that another tenant's buffered task uses is no temporary, though the loops overwrite and close it", async () => {
  const scheduler = newScheduler();
  const [gpu, other] = [scheduler.on(device), scheduler.on(device, { priority: 1 })];
  const newData = (fill?) => scheduler.data({ dtype: 'int32', shape: [MIB], fill });
  const [x, y, z] = [newData(1), newData(0), newData(0)];
  const round = (isUsed) => {
    using t = newData();
    map(gpu, x, y, SQUARE);
    map(other, x, isUsed ? t : z, DOUBLE);
    map(gpu, x, t, DOUBLE);
    map(gpu, t, y, INCREMENT);
  };
  await prepare(scheduler, () => round(false));
  expect(await fusedBy(scheduler, () => round(false))).toBe(2);
  await scheduler.trim();
  const { deviceBytes } = scheduler.stats();
  await fusedBy(scheduler, () => round(true));
  await scheduler.trim();
  expect([scheduler.stats().deviceBytes, await distinct(y)]).toEqual([deviceBytes, [3]]);
});

describe.each(['auto', 'off'])('with replay %s', (replay) => {
  /** Many rounds, so that with replay they are in a graph. `special` takes the place of the last. */
  async function rounds() {
    const { scheduler, x, y, round } = await prepared({ replay });
    const run = (special = round) => [...Array.from({ length: 30 }, () => round()), special()].at(-1);
    if (replay === 'auto') await untilReplayed(scheduler, 93, run);
    return { scheduler, x, y, round, run };
  }

  test('every task is done by itself', async () => {
    const { scheduler, y, run } = await rounds();
    expect(await fusedBy(scheduler, () => Promise.all(run().map(({ done }) => done)))).toBe(93);
    expect(await distinct(y)).toEqual([9]);
  });

  test('an abort fails its own task and its readers, and no other', async () => {
    const { scheduler, y, round, run } = await rounds();
    const controller = new AbortController();
    const [first, second, third] = run(() =>
      round([scheduler.on(device), scheduler.on(device, { signal: controller.signal })]),
    );
    controller.abort();
    await expectRejection(second.done, 'ABORTED');
    await expectRejection(third.done, 'DEPENDENCY_FAILED', /aborted/);
    await first.done;
    await expectRejection(y.get(), 'DEPENDENCY_FAILED', /aborted/);
    expect(await fusedBy(scheduler, run)).toBe(93);
  });

  test('a poisoned input fails the tasks that depend on it', async () => {
    const { scheduler, x, round } = await rounds();
    await expectRejection(scheduler.on(host).run([x.write()], fail).done, 'TASK_FAILED');
    for (const { done } of round()) await expectRejection(done, 'DEPENDENCY_FAILED', /planned/);
  });

  test('loops behind a host task are fused when it ends', async () => {
    const { scheduler, x, y, round } = await rounds();
    const gate = newGate();
    const behind = async () => {
      scheduler.on(host).run([x.write()], ([array]) => gate.opened.then(() => void array.fill(2)));
      expect(await isPending(round()[0].done)).toBe(true);
      gate.open();
    };
    expect(await fusedBy(scheduler, behind)).toBe(3);
    expect(await distinct(y)).toEqual([25]);
  });
});

test('stages that do not fit in memory together run apart', async () => {
  const scheduler = newScheduler({ memoryLimit: 9 * MIB });
  const gpu = scheduler.on(device);
  const round = (length) => {
    const [x, t, y] = [1, 0, 0].map((fill) => scheduler.data({ dtype: 'int32', shape: [length], fill }));
    return { y, submit: () => [map(gpu, x, t, DOUBLE), map(gpu, t, y, INCREMENT)] };
  };
  await prepare(scheduler, round(N).submit);
  const large = round(MIB);
  expect(await fusedBy(scheduler, large.submit)).toBe(0);
  expect(await distinct(large.y)).toEqual([3]);
});

test("a kernel is not loaded while another tenant's work runs", async () => {
  // This has it compiled, so that only the load remains.
  await prepared();
  const [scheduler, other] = [newScheduler({ replay: 'off' }), newScheduler()];
  const [x, y] = [vector(scheduler, 1), vector(scheduler)];
  const round = () => chain(scheduler, x, y);
  await fusedBy(scheduler, round);
  const latch = await occupy(other, await warm(other, { priority: 1 }));
  await fusedBy(scheduler, () => Array.from({ length: 400 }, round));
  await using graph = await scheduler.record(round);
  await setTimeout(100);
  expect(await fusedBy(scheduler, () => [round(), graph.launch()])).toBe(0);
  expect(await distinct(y)).toEqual([9]);
  latch.open();
  await setTimeout(100);
  await untilFused(scheduler, async () => [round(), await setTimeout(20)]);
});
