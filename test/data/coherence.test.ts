import { DataPlace, ExecPlace, memoryTypeOf } from 'execplace';
import { describe, expect, test } from 'vitest';
import {
  compileAdd,
  compileAxpy,
  compileHold,
  counter,
  expectRejection,
  host,
  newLatch,
  newScheduler,
  one,
  read,
  split,
} from '../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, axpy, hold] = await Promise.all([compileAdd(), compileAxpy(), compileHold()]);

test("the README's program gives fives", async () => {
  const [fast, bulk] = await split([16, 'rest']);
  const scheduler = newScheduler();
  const n = 1 << 16;
  const x = scheduler.data(new Float32Array(n).fill(1));
  const y = scheduler.data({ dtype: 'float32', shape: [n], fill: 0 });
  const geometry = { grid: n / 256, block: 256 };
  scheduler.on(bulk).launch(axpy, geometry, n, 2, x.read(), y.readWrite());
  scheduler.on(fast).launch(axpy, geometry, n, 3, x.read(), y.readWrite());
  const first = scheduler.on(host).run([y.read()], async ([values]) => values[0]);

  expect(new Set(await y.get())).toEqual(new Set([5]));
  expect(await first.done).toBe(5);
  // x goes up once for both partitions, and y comes down once for both of its readers.
  expect(scheduler.stats()).toMatchObject({ tasks: 3, copies: 2, bytesCopied: 8 * n });
});

test('memory is taken at the first use, and write() copies nothing in', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data(new Int32Array(1024));
  scheduler.data({ dtype: 'float64', shape: [2 ** 40], fill: 1 });
  expect(scheduler.stats().deviceBytes).toBe(0);
  await scheduler.on(device).run([x.write()], () => {}).done;
  await scheduler.on(host).run([x.write()], ([values]) => values.fill(3)).done;
  expect(await read(x)).toBe(3);
  expect(scheduler.stats()).toMatchObject({ copies: 0, deviceBytes: 2 ** 21 });
});

test('the same data twice in one task merges into one read and write', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data(Float32Array.of(1));
  for (const place of [device, host, device])
    scheduler.on(place).launch(axpy, one, 1, 2, x.read(), x.write());
  scheduler.on(host).run([x.write(), x.read(), x.read()], ([to, from]) => to.fill(from[0] + 1));
  expect(await read(x)).toBe(28);
  expect(scheduler.stats().copies).toBe(4);
});

test.skipIf(ExecPlace.deviceCount() < 2)(
  'devices share a copy until one writes, and pass it on directly',
  async () => {
    const scheduler = newScheduler();
    const places = [device, ExecPlace.device(1)];
    const x = counter(scheduler);
    for (const place of places) scheduler.on(place).launch(add, one, x.readWrite(), 1);
    for (const place of [...places, ...places]) scheduler.on(place).run([x.read()], () => {});
    await scheduler.wait();
    expect(scheduler.stats().copies).toBe(2);
    expect(await read(x)).toBe(2);
  },
);

describe('an access with a data place', () => {
  test.each([
    [DataPlace.host(), 'pinned'],
    [DataPlace.managed(), 'managed'],
  ])('uses %s in place, from the GPU and from the host', async (at, type) => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    scheduler.on(device).launch(add, one, x.readWrite(at), 1);
    scheduler.on(host).launch(add, one, x.readWrite(at), 10);
    const types = [
      scheduler.on(device).run([x.read(at)], ([view]) => memoryTypeOf(view.pointer)).done,
      scheduler.on(host).run([x.read(at)], ([values]) => memoryTypeOf(values)).done,
    ];
    expect(await Promise.all(types)).toEqual([type, type]);
    expect(scheduler.stats().copies).toBe(0);
    scheduler.on(device).launch(add, one, x.readWrite(), 100);
    expect(await read(x)).toBe(111);
  });

  test('does not change the host copy under a get', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    const results = Array.from({ length: 20 }, () => {
      scheduler.on(device).launch(add, one, x.readWrite(DataPlace.host()), 1);
      return read(x);
    });
    expect(await Promise.all(results)).toEqual(results.map((_, index) => index + 1));
  });
});

describe('memory', () => {
  const MIB = 2 ** 20;
  const mebibytes = (scheduler, count) =>
    scheduler.data({ dtype: 'int32', shape: [(count * MIB) / 4], fill: 0 });

  test('stays bounded in a loop that makes and closes data while the device is behind', async () => {
    const scheduler = newScheduler();
    const latch = newLatch();
    const results = [];
    for (let round = 0; round < 40; round++) {
      const x = mebibytes(scheduler, 2);
      scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
      results.push(x.get({ length: 1 }));
      x.close();
    }
    expect(scheduler.stats().peakDeviceBytes).toBe(8 * MIB);
    latch.open();
    expect(await Promise.all(results)).toEqual(results.map(() => Int32Array.of(1)));
    await scheduler.trim();
    expect(scheduler.stats()).toMatchObject({ deviceBytes: 0, peakDeviceBytes: 8 * MIB });
  });

  test('a task beyond memoryLimit fails with the sizes, and cached blocks make room for the next', async () => {
    const scheduler = newScheduler({ memoryLimit: 8 * MIB });
    const [a, b, c] = [5, 5, 7].map((count) => mebibytes(scheduler, count));
    const tooLarge = scheduler.on(device).run([a.read(), b.read()], () => {});
    await expectRejection(
      tooLarge.done,
      'OUT_OF_MEMORY',
      /5242880 bytes of the memory of device 0.*memoryLimit is 8388608/,
    );
    scheduler.on(device).launch(add, one, c.readWrite(), 4);
    expect(await c.get({ length: 1 })).toEqual(Int32Array.of(4));
    expect(scheduler.stats().peakDeviceBytes).toBe(7 * MIB);
  });

  test('tasks that fit one by one wait for memory, also when closes are held behind host tasks', async () => {
    const scheduler = newScheduler({ memoryLimit: 8 * MIB });
    const seen = Array.from({ length: 30 }, (_, round) => {
      const x = mebibytes(scheduler, 3 + (round % 4));
      scheduler.on(device).launch(add, one, x.readWrite(), round);
      const first = round % 3 ? scheduler.on(host).run([x.read()], ([values]) => values[0]).done : read(x);
      x.close();
      return first;
    });
    expect(await Promise.all(seen)).toEqual([...seen.keys()]);
    expect(scheduler.stats().peakDeviceBytes).toBeLessThanOrEqual(8 * MIB);
  });

  test('neither rounding nor small data keeps out what fits the limit', async () => {
    const scheduler = newScheduler({ memoryLimit: 1_100_000 });
    const [small, large] = [
      counter(scheduler),
      scheduler.data({ dtype: 'int32', shape: [250_000], fill: 0 }),
    ];
    for (const x of [small, large]) scheduler.on(device).launch(add, one, x.readWrite(), 1);
    expect([await read(small), await read(large)]).toEqual([1, 1]);
  });

  test("one place's busy blocks do not stop another from using its own again", async () => {
    const [a, b] = await split([8, 8]);
    const scheduler = newScheduler();
    const latch = newLatch();
    const busy = Array.from({ length: 20 }, () => mebibytes(scheduler, 1));
    for (const x of busy) scheduler.on(a).launch(hold, one, latch.address, x.write());
    for (const x of busy) x.close();
    for (let round = 0; round < 20; round++) {
      const x = mebibytes(scheduler, 1);
      await scheduler.on(b).launch(add, one, x.readWrite(), 1).done;
      x.close();
    }
    expect(scheduler.stats().deviceBytes).toBe(21 * MIB);
  });

  test("the driver's refusal is OUT_OF_MEMORY too", async () => {
    const scheduler = newScheduler();
    const huge = scheduler.data({ dtype: 'uint8', shape: [2 ** 42] });
    await expectRejection(
      scheduler.on(device).run([huge.write()], () => {}).done,
      'OUT_OF_MEMORY',
      /cuMemAlloc/,
    );
  });
});
