import { DataPlace, ExecPlace, memoryTypeOf } from 'execplace';
import { describe, expect, test } from 'vitest';
import {
  compileAdd,
  compileAxpy,
  counter,
  host,
  newScheduler,
  one,
  read,
  split,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, axpy] = await Promise.all([compileAdd(), compileAxpy()]);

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
