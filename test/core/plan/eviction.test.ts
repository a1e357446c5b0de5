import { DataPlace, ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { callsDuring, isSimulated, simulator } from '../../support/driver.js';
import {
  compileAdd,
  counter,
  expectRejection,
  expectThrow,
  first,
  host,
  isPending,
  MIB,
  mebibytes,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
} from '../../support/fixtures.js';
import { expectLinear, functionCallsDuring } from '../../support/growth.js';
import { foreignWords, hold } from '../../support/neighbour.js';
import { runProgram } from '../../support/program.js';

const device = ExecPlace.device(0);
const add = await compileAdd();

function setUp(limit, options) {
  const scheduler = newScheduler({ memoryLimit: limit * MIB, ...options });
  const gpu = scheduler.on(device);
  return {
    scheduler,
    gpu,
    uploaded: (count, size = 1) =>
      Array.from({ length: count }, (_, index) =>
        scheduler.data(new Int32Array((size * MIB) / 4).fill(index)),
      ),
    write: (x, amount = 1) => gpu.launch(add, one, x.readWrite(), amount),
    look: (...all) =>
      gpu.run(
        all.map((x) => x.read()),
        () => {},
      ),
    async during(action) {
      await scheduler.wait();
      const before = scheduler.stats();
      action();
      await scheduler.wait();
      const after = scheduler.stats();
      return { copies: after.copies - before.copies, evictions: after.evictions - before.evictions };
    },
  };
}

describe('a task that can never fit', () => {
  test('is refused at once, with the sizes, and the next one runs', async () => {
    const { scheduler, gpu, look, write } = setUp(64);
    const [a, b, small] = [mebibytes(scheduler, 40), mebibytes(scheduler, 40), counter(scheduler)];
    const blank = scheduler.data({ dtype: 'uint8', shape: [65 * MIB] });
    expectThrow(
      () => look(a, b),
      'OUT_OF_MEMORY',
      /needs 83886080 bytes of the memory of device 0.*41943040 for data #1.*41943040 for data #2.*memoryLimit is 67108864/,
    );
    expectThrow(() => gpu.run([blank.write()], () => {}), 'OUT_OF_MEMORY');
    await expectRejection(blank.get(), 'UNINITIALIZED_DATA');
    await expectRejection(scheduler.lend(blank.write()), 'OUT_OF_MEMORY', /The loan of data #4/);
    expect(scheduler.stats()).toMatchObject({ tasks: 0, peakDeviceBytes: 0 });

    look(a, a);
    gpu.run([a.read(), b.read(DataPlace.host())], () => {});
    write(small);
    expect(await read(small)).toBe(1);
  });

  test('on the device itself, or at the host, is refused too', () => {
    const scheduler = newScheduler({ hostMemoryLimit: MIB });
    const huge = scheduler.data({ dtype: 'uint8', shape: [2 ** 42] });
    expectThrow(
      () => scheduler.on(device).run([huge.write()], () => {}),
      'OUT_OF_MEMORY',
      /the device has \d+ bytes/,
    );
    const x = mebibytes(scheduler, 2);
    expectThrow(
      () => scheduler.on(host).run([x.read()], () => {}),
      'OUT_OF_MEMORY',
      /hostMemoryLimit is 1048576/,
    );
    expectThrow(
      () => x.set(new Int32Array(MIB / 2)),
      'OUT_OF_MEMORY',
      /The set\(\) of data #2.*can never run/,
    );
  });
});

describe('eviction', () => {
  test('streams four times the limit with right results, and never frees or unpins', async () => {
    const { scheduler, uploaded, write } = setUp(8);
    const chunks = uploaded(32);
    const sweep = async () => {
      for (const x of chunks) write(x, 100);
      await scheduler.wait();
    };
    await sweep();
    const calls = await (isSimulated
      ? callsDuring(['cuMemFree', 'cuMemAlloc', 'cuMemHostUnregister'], sweep)
      : sweep());
    expect(calls).toEqual(isSimulated ? [0, 0, 0] : undefined);
    for (const [index, x] of chunks.entries()) {
      const values = await x.get();
      expect([values[0], values.at(-1)]).toEqual([index + 200, index]);
    }
    expect(scheduler.stats().peakDeviceBytes).toBe(8 * MIB);
  });

  test('takes clean copies before those that it would have to save', async () => {
    const { uploaded, write, look, during } = setUp(4);
    const [a, b, c, d, e, f] = uploaded(6);
    await during(() => [write(a), write(b), look(c), look(d)]);
    expect(await during(() => look(e, f))).toEqual({ evictions: 2, copies: 2 });
    expect(await during(() => look(a, b))).toEqual({ evictions: 0, copies: 0 });
    expect(await during(() => look(c, d, e, f))).toEqual({ evictions: 2, copies: 4 });
    expect(await Promise.all([a, b].map(first))).toEqual([1, 2]);
  });

  test('keeps what the queued tasks need soonest, though it was used longest ago', async () => {
    const { scheduler, gpu, uploaded, look, during } = setUp(3);
    const [soon, late, never, x, y] = uploaded(5);
    for (const data of [soon, late, never]) await look(data).done;
    const turn = scheduler.token();
    const inTurn = (...all) => gpu.run([turn.write(), ...all.map((data) => data.read())], () => {});
    const counts = await during(() => [inTurn(x, y), inTurn(soon), inTurn(late)]);
    expect(counts).toEqual({ evictions: 3, copies: 3 });
  });

  test("uploads later tasks' data while an earlier kernel runs", async () => {
    const { scheduler, gpu, uploaded, look } = setUp(8);
    const chunks = uploaded(12);
    for (const x of chunks.slice(0, 8)) await look(x).done;
    const latch = newLatch();
    gpu.launch(hold, one, latch.address, chunks[8].readWrite());
    await look(chunks[9], chunks[10], chunks[11]).done;
    expect(scheduler.stats().evictions).toBe(4);
    latch.open();
  });

  test('makes room for other sizes, and for a task that fits only without rounding', async () => {
    const limit = 4 * MIB;
    const { scheduler, gpu, write } = setUp(4);
    const small = Array.from({ length: 200 }, (_, fill) =>
      counter(scheduler, { shape: [1 + 37 * fill], fill }),
    );
    const halves = [limit / 2 + 256, limit / 2 - 512].map((bytes) =>
      counter(scheduler, { shape: [bytes / 4] }),
    );
    for (let round = 0; round < 2; round++) {
      for (const x of small) write(x);
      for (const x of halves) write(x);
      gpu.run(
        [...halves, small[0]].map((x) => x.readWrite()),
        () => {},
      );
    }
    expect(await Promise.all([...small, ...halves].map(first))).toEqual([
      ...small.map((_, fill) => fill + 2),
      2,
      2,
    ]);
    expect(scheduler.stats().peakDeviceBytes).toBeLessThanOrEqual(limit);
  });

  test('spares what is on loan or in a recording, and fails a task only while those hold the memory', async () => {
    const { scheduler, uploaded, write, look } = setUp(3);
    const [lent, recorded, x, y] = uploaded(4);
    await write(x).done;
    await write(y).done;
    const loan = await scheduler.lend(lent.read());
    const graph = await scheduler.record(() => write(recorded, 10));
    for (const data of [x, y, x]) write(data);
    await graph.launch().done;
    await expectRejection(
      look(x, y).done,
      'OUT_OF_MEMORY',
      /not to be had, with \d+ bytes live.*memoryLimit/,
    );
    expect((await scheduler.lend(lent.read()).then((again) => again.close() ?? again)).pointer).toBe(
      loan.pointer,
    );
    loan.close();
    await graph.close();
    await look(x, y, x).done;
    await look(x, y, lent).done;
    expect(await Promise.all([recorded, x, y].map(first))).toEqual([11, 5, 5]);
  });

  test('saves adopted data to its own memory', async () => {
    const foreign = foreignWords(Array(MIB / 4).fill(0), 'pinned');
    const { scheduler, write } = setUp(1);
    write(scheduler.adopt(foreign.array), 5);
    await write(mebibytes(scheduler, 1)).done;
    expect([foreign.read()[0], scheduler.stats().hostBytes]).toEqual([5, 0]);
  });

  test('does not save over a host task that has yet to write', async () => {
    const { scheduler, write } = setUp(1, { hostConcurrency: 1 });
    const [x, y, gate] = [mebibytes(scheduler, 1), mebibytes(scheduler, 1), newGate()];
    await write(x).done;
    scheduler.on(host).run([], () => gate.opened);
    scheduler.on(host).run([x.write()], ([values]) => void values.fill(9));
    const { done } = write(y);
    expect(await isPending(done)).toBe(true);
    gate.open();
    await done;
    expect([await first(x), await first(y)]).toEqual([9, 1]);
  });

  test.skipIf(!isSimulated)(
    'that a driver error cuts short poisons the data, and gives no wrong contents',
    async () => {
      const { scheduler, write } = setUp(1);
      const [x, y] = [mebibytes(scheduler, 1), mebibytes(scheduler, 1)];
      await write(x).done;
      simulator.fail('cuMemcpyAsync', 0, 999);
      await expectRejection(write(y).done, 'CUDA_ERROR');
      await expectRejection(x.get(), 'DEPENDENCY_FAILED', /cuMemcpyAsync/);
      x.set(new Int32Array(MIB / 4));
      write(x, 3);
      expect(await first(x)).toBe(3);
    },
  );

  test.skipIf(!isSimulated)('follows a real lack of memory too, after a trim', async () => {
    const printed = await runProgram(
      `const add = await compileAdd();
      const [scheduler, neighbour] = [new Scheduler(), new Scheduler()];
      const touch = (owner, mebibytes) => {
        const x = owner.data({ dtype: 'int32', shape: [mebibytes << 18], fill: mebibytes });
        owner.on(ExecPlace.device(0)).launch(add, one, x.readWrite(), 1);
        return x;
      };
      const theirs = touch(neighbour, 16);
      await neighbour.wait();
      touch(scheduler, 12).close();
      const all = [touch(scheduler, 8)];
      await scheduler.wait();
      print(scheduler.stats().evictions);
      all.push(...[4, 4, 4, 4, 10, 16, 1].map((size) => touch(scheduler, size)));
      print(await Promise.all(all.map(async (x) => (await x.get({ length: 1 }))[0])));
      print(await failureOf(() => touch(scheduler, 17).get()));
      print((await theirs.get({ length: 1 }))[0]);`,
      { EXECPLACE_SIMULATOR_MEMORY: String(32 * MIB) },
    );
    expect(printed).toEqual([
      0,
      [9, 5, 5, 5, 5, 11, 17, 2],
      expect.stringMatching(/bytes live.*cuMemAlloc/),
      17,
    ]);
  });
});

describe('ten times the memory, without yielding', () => {
  const churn = (scheduler, after) =>
    Array.from({ length: 80 }, () => {
      const x = mebibytes(scheduler, 1);
      const task = scheduler.on(device).launch(add, one, x.readWrite(), 1);
      after(x);
      return task;
    });

  test('stays bounded if it is closed', async () => {
    const { scheduler } = setUp(8, { hostMemoryLimit: 8 * MIB });
    churn(scheduler, (x) => x.close());
    await scheduler.wait();
    expect(scheduler.stats()).toMatchObject({ evictions: 0, hostBytes: 0 });
  });

  test('ends in an error with the live bytes if it is not, and loses none of the rest', async () => {
    const { scheduler } = setUp(8, { hostMemoryLimit: 8 * MIB });
    const all = [];
    const outcomes = await Promise.allSettled(churn(scheduler, (x) => all.push(x)).map(({ done }) => done));
    expect(outcomes.map(({ status }) => status).indexOf('rejected')).toBe(16);
    expect(outcomes.at(-1).reason).toMatchObject({
      code: 'OUT_OF_MEMORY',
      message: expect.stringMatching(/8388608 bytes live.*memoryLimit.*8388608 bytes live.*hostMemoryLimit/),
    });
    all.shift().close();
    for (const x of all.slice(0, 15)) {
      expect(await first(x)).toBe(1);
      x.close();
    }
  });
});

test('an eviction during a write() loan is over before its host block is used again', async () => {
  const scheduler = newScheduler({ memoryLimit: 32 * MIB });
  const answers = new Int32Array(8 * MIB).fill(42);
  const x = mebibytes(scheduler, 32);
  await scheduler.on(device).launch(add, one, x.readWrite(), 1).done;
  const loan = await scheduler.lend(x.write(DataPlace.managed()));
  scheduler.on(device).launch(add, one, mebibytes(scheduler, 32).readWrite(), 1);
  expect(scheduler.stats().evictions).toBe(1);
  loan.close();
  x.close();
  await new Promise(setImmediate);
  const later = scheduler.data(answers);
  await scheduler.wait();
  expect((await later.get()).every((value) => value === 42)).toBe(true);
});

test('an eviction costs no more beside data with many tiles', async () => {
  await expectLinear(200, async (count) => {
    const scheduler = newScheduler({ memoryLimit: 4 * 4096 });
    const inputs = Array.from({ length: 8 }, () => counter(scheduler, { shape: [1024] }));
    for (const [index, tile] of counter(scheduler, { shape: [count] })
      .tiles(count)
      .entries())
      await scheduler.on(device).run([inputs[index % 8].read(), tile.write()], () => {}).done;
    expect(scheduler.stats().evictions).toBeGreaterThan(count / 2);
  });
});

test.each([
  ['a memory limit', () => ({ memoryLimit: 2 * MIB })],
  [
    'an allocator that runs out',
    () => {
      const slots = [0, 1].map(() => foreignWords(new Int32Array(MIB / 4)).array.pointer);
      const allocate = (bytes) => (bytes <= MIB && slots.pop()) || null;
      return { allocator: { allocate, free: (address) => void slots.push(address) } };
    },
  ],
])('steady eviction under %s makes no error object', async (_, options) => {
  const scheduler = newScheduler(options());
  const all = Array.from({ length: 6 }, () => mebibytes(scheduler, 1));
  const errorsDuring = async (action) =>
    (await functionCallsDuring(action)).find(({ name }) => name === 'ExecPlaceError')?.count ?? 0;
  const errors = await errorsDuring(async () => {
    for (let i = 0; i < 30; i++) await scheduler.on(device).launch(add, one, all[i % 6].readWrite(), 1).done;
  });
  expect(errors).toBe(0);
  expect(scheduler.stats().evictions).toBeGreaterThan(10);
  // The count does see an error.
  expect(await errorsDuring(() => expectThrow(() => scheduler.on(null), 'INVALID_ARGUMENT'))).toBe(1);
});
