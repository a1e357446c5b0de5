import { setImmediate, setTimeout } from 'node:timers/promises';
import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
  split,
  stepped,
  untilReplayed,
} from '../../support/fixtures.js';
import { expectLinear } from '../../support/growth.js';
import { foreignStream, foreignWords, hold, MEMORY_TYPES, neighbour, step } from '../../support/neighbour.js';

const device = ExecPlace.device(0);
const advance = (executor, data, salt, at) =>
  executor.launch(step, one, data.readWrite(at), true, null, salt);

test.each([
  ['device', undefined],
  ['pinned', DataPlace.host()],
  ['managed', DataPlace.managed()],
])('%s memory is used where it is, with no copy and no memory of ours', async (type, at) => {
  const foreign = foreignWords([7, 8, 9], type);
  const [green] = await split([8]);
  const scheduler = newScheduler();
  const middle = foreign.array.pointer + 4n;
  const x = scheduler.adopt({ pointer: middle, dtype: 'int32', shape: [1] });
  advance(scheduler.on(green), x, 1, at);
  expect(await scheduler.on(device).run([x.read(at)], ([view]) => view.pointer).done).toBe(middle);
  x.close();
  await scheduler.wait();
  expect(foreign.read()).toEqual([7, stepped(8, 0, 1), 9]);
  expect(scheduler.stats()).toMatchObject({ bytesCopied: 0, peakDeviceBytes: 0 });
});

describe.each(MEMORY_TYPES)('data in %s memory', (type) => {
  const writers = {
    'a kernel': (scheduler, x) => scheduler.on(device).launch(step, one, x.write(), false, null, 5),
    'a host task': (scheduler, x) => scheduler.on(host).run([x.write()], ([values]) => values.fill(5)),
    set: (_, x) => x.set(Int32Array.of(5)),
  };

  test.each(Object.keys(writers))(
    'is left with what %s wrote, when it or its scheduler closes',
    async (how) => {
      const [first, second] = [foreignWords([1, 2], type), foreignWords([3, 4], type)];
      const scheduler = new Scheduler();
      const [x, y] = [first, second].map(({ array }) => scheduler.adopt({ ...array, shape: [1] }));
      const before = [x.get(), y.get()];
      for (const data of [x, y]) writers[how](scheduler, data);
      x.close();
      await scheduler.wait();
      expect(first.read()).toEqual([5, 2]);
      await scheduler.close();
      expect(second.read()).toEqual([5, 4]);
      expect(await Promise.all(before)).toEqual([Int32Array.of(1), Int32Array.of(3)]);
    },
  );

  test('gives each get the contents of its own moment', async () => {
    const foreign = foreignWords([1], type);
    const scheduler = newScheduler();
    const x = scheduler.adopt(foreign.array);
    const [got, expected] = [[], []];
    let value = 1;
    for (let salt = 0; salt < 12; salt++) {
      got.push(read(x));
      expected.push(value);
      if (salt % 4 === 3) x.set(Int32Array.of(salt));
      else advance(scheduler.on(salt % 4 === 1 ? host : device), x, salt);
      value = salt % 4 === 3 ? salt : stepped(value, 0, salt);
    }
    expect(await Promise.all(got)).toEqual(expected);
  });

  test('may be adopted again as soon as it is closed, and sees the earlier work', async () => {
    const foreign = foreignWords([1, 0], type);
    const scheduler = newScheduler();
    const [gate, token] = [newGate(), scheduler.token()];
    scheduler.on(host).run([token.write()], () => gate.opened);
    let value = 1;
    for (let salt = 0; salt < 9; salt++) {
      const x = scheduler.adopt({ ...foreign.array, shape: [1 + (salt % 2)] });
      const tokens = salt === 4 ? [token.read()] : [];
      scheduler.on(salt % 3 ? device : host).launch(step, one, x.readWrite(), true, null, salt, ...tokens);
      x.close();
      value = stepped(value, 0, salt);
    }
    gate.open();
    await scheduler.wait();
    expect(foreign.read()).toEqual([value, 0]);
  });
});

test('tasks wait for the producer, and unrelated work does not', async () => {
  const [foreign, stream] = [foreignWords([1]), foreignStream()];
  const scheduler = newScheduler();
  const [gpu, latch] = [scheduler.on(device), newLatch()];
  neighbour.hold(stream, latch);
  neighbour.step(stream, foreign.array.pointer, 0, 2);
  const x = scheduler.adopt({ ...foreign.array, stream });
  const readers = Array.from({ length: 6 }, () => counter(scheduler));
  for (const y of readers) gpu.launch(step, one, y.readWrite(), true, x.read(), 0);
  const results = Promise.all([x, ...readers].map(read));

  const free = counter(scheduler);
  await advance(gpu, free, 3).done;
  expect(await isPending(results)).toBe(true);
  latch.open();
  expect(await results).toEqual(Array(7).fill(stepped(1, 0, 2)));
});

test('a copy out of ordinary memory does not hold up the place', async () => {
  const foreign = foreignWords([0], 'non-cuda');
  const scheduler = newScheduler();
  const [gpu, latch] = [scheduler.on(device), newLatch()];
  const x = scheduler.adopt(foreign.array);
  gpu.launch(hold, one, latch.address, x.readWrite());
  const result = read(x);
  expect(await isPending(result)).toBe(true);
  await advance(gpu, counter(scheduler), 3).done;
  latch.open();
  expect(await result).toBe(1);
});

test('the owner lives until the data is closed and its work is over', async () => {
  const foreign = foreignWords([0]);
  const scheduler = newScheduler();
  const [latch, owner] = [newLatch(), new WeakRef({})];
  const x = scheduler.adopt({ ...foreign.array, owner: owner.deref() });
  scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
  x.close();
  const isAlive = async () => {
    await setImmediate();
    gc();
    return owner.deref() !== undefined;
  };
  expect(await isAlive()).toBe(true);
  latch.open();
  await scheduler.wait();
  expect(await isAlive()).toBe(false);
  expect(x.shape).toEqual([1]);
});

test('poisoned contents are not written back', async () => {
  const foreign = foreignWords([4]);
  const scheduler = newScheduler();
  const x = scheduler.adopt(foreign.array);
  scheduler.on(host).run([x.readWrite()], ([values]) => {
    values[0] = 5;
    throw new Error('half done');
  });
  x.close();
  await expectRejection(scheduler.wait(), 'TASK_FAILED', /half done/);
  expect(foreign.read()).toEqual([4]);
});

test('it takes part in replay and in recordings', async () => {
  const foreign = foreignWords([1]);
  const scheduler = newScheduler();
  const x = scheduler.adopt(foreign.array);
  let value = 1;
  const round = () => {
    for (let salt = 0; salt < 40; salt++) advance(scheduler.on(device), x, salt);
  };
  const predict = () => {
    for (let salt = 0; salt < 40; salt++) value = stepped(value, 0, salt);
  };
  const graph = await scheduler.record(round);
  graph.launch();
  predict();
  await untilReplayed(scheduler, 40, () => [round(), predict()]);
  expect(foreign.read()).toEqual([value]);
});

test.skipIf(ExecPlace.deviceCount() < 2)("another device's memory is found to be there", async () => {
  const foreign = foreignWords([1], 'device', ExecPlace.device(1));
  const scheduler = newScheduler();
  const x = scheduler.adopt(foreign.array);
  advance(scheduler.on(ExecPlace.device(1)), x, 1);
  expect(scheduler.stats().copies).toBe(0);
  advance(scheduler.on(device), x, 2);
  x.close();
  await scheduler.wait();
  expect(foreign.read()).toEqual([stepped(stepped(1, 0, 1), 0, 2)]);
});

test('bad arrays are refused', async () => {
  const { array } = foreignWords(Array(6).fill(0));
  const scheduler = newScheduler();
  const refuses = (change, message) =>
    expectThrow(() => scheduler.adopt({ ...array, ...change }), 'INVALID_ARGUMENT', message);
  expectThrow(() => scheduler.adopt(array.pointer), 'INVALID_ARGUMENT', /pointer, dtype, shape/);
  refuses({ pointer: Number(array.pointer) }, /pointer must be a 64-bit value, as a bigint/);
  refuses({ pointer: 0n }, /non-null/);
  refuses({ pointer: array.pointer + 2n }, /multiple of 4/);
  refuses({ pointer: 0x1000n }, /no such memory is mapped/);
  refuses({ shape: [2 ** 28] }, /its allocation ends after/);
  refuses({ shape: [2, 3], strides: [1, 2] }, /strides \[ 1, 2 \].*\[ 3, 1 \].*contiguous/);
  refuses({ byteLength: 6 }, /byteLength must be 24/);
  refuses({ dtype: 'complex64' }, /dtype must be one of/);
  refuses({ stream: 1 }, /CUstream must be/);
  refuses({ stream: 0x10n }, /not a live CUstream/);
  refuses({ producer: 1n }, /no option 'producer'/);

  const x = scheduler.adopt({ ...array, shape: [2, 1, 3], strides: [3, 99, 1] });
  expectThrow(
    () => scheduler.adopt({ ...array, pointer: array.pointer + 20n, shape: [] }),
    'BUSY',
    /overlaps data/,
  );
  await expectRejection(
    scheduler.record(() => scheduler.adopt(array)),
    'UNSUPPORTED',
    /adopt/,
  );
  expect(await x.get()).toHaveLength(6);
  expect(await scheduler.adopt({ pointer: 0n, dtype: 'int8', shape: [0] }).get()).toHaveLength(0);

  const pageable = scheduler.adopt(foreignWords([0], 'non-cuda').array);
  expectThrow(
    () => advance(scheduler.on(device), pageable, 0, DataPlace.host()),
    'INVALID_ARGUMENT',
    /not pinned/,
  );
});

test('the owner outlives the work even if the program drops the scheduler', async () => {
  const { array } = foreignWords([0]);
  const [latch, owner] = [newLatch(), new WeakRef({})];
  const dropped = new WeakRef(new Scheduler());
  (() => {
    const x = dropped.deref().adopt({ ...array, owner: owner.deref() });
    dropped.deref().on(device).launch(hold, one, latch.address, x.readWrite());
    // Only the core is kept, as the lanes keep it, so that the test can clean up.
    onTestFinished(closerOf(dropped.deref().runtime.core, latch));
  })();
  // New data is held for a moment before it can be finalized.
  for (let i = 0; i < 4; i++) await setTimeout(20).then(gc);
  expect([dropped.deref(), owner.deref()]).toEqual([undefined, {}]);
});

const closerOf = (core, latch) => () => {
  latch.open();
  return core.close();
};

test('an adoption costs no more when many are open', async () => {
  const { pointer } = foreignWords(Array(1600).fill(0)).array;
  await expectLinear(400, async (count) => {
    const scheduler = new Scheduler();
    for (let i = 0; i < count; i++)
      scheduler.adopt({ pointer: pointer + BigInt(4 * i), dtype: 'int32', shape: [1] });
    await scheduler.close();
  });
});
