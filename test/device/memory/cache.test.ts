import { setImmediate } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import koffi from 'koffi';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { addon } from '../../../native/binding.js';
import { cu, isSimulated, simulator } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
  counter,
  host,
  isPending,
  MIB,
  mebibytes,
  newLatch,
  newScheduler,
  one,
  read,
  split,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);

test('memory stays bounded in a loop that makes and closes data while the device is behind', async () => {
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
  const [small, large] = [counter(scheduler), scheduler.data({ dtype: 'int32', shape: [250_000], fill: 0 })];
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

test('a block is used again only after its readers at every place', async () => {
  const places = await split([8, 8]);
  const scheduler = newScheduler({ memoryLimit: MIB });
  const [x, latches] = [mebibytes(scheduler, 1), [newLatch(), newLatch()]];
  await scheduler.on(device).launch(add, one, x.readWrite(), 1).done;
  const seen = places.map((place, index) => {
    const address = device.activate(() => cu.allocatePinned(4, 3));
    const pinned = new Int32Array(koffi.view(address, 4)).fill(0);
    const own = scheduler.token();
    scheduler.on(place).launch(hold, one, latches[index].address, null, own.write());
    scheduler.on(place).run([x.read(), own.read()], ([view], { stream }) => {
      cu.copyAsync(address, view.pointer, 4, stream);
    });
    return pinned;
  });
  x.close();
  const { done } = scheduler.on(device).launch(add, one, mebibytes(scheduler, 1).readWrite(), 7);
  for (const latch of latches) {
    expect(await isPending(done)).toBe(true);
    latch.open();
  }
  await done;
  expect(seen.map(([value]) => value)).toEqual([1, 1]);
});

test('trim leaves the memory to a neighbour, and close leaves none held', async () => {
  const available = () =>
    isSimulated ? -simulator.live('deviceBytes') : Number(device.activate(cu.freeBytes));
  const scheduler = new Scheduler();
  const [kept, dropped] = [mebibytes(scheduler, 2), mebibytes(scheduler, 64)];
  for (const x of [kept, dropped]) scheduler.on(device).launch(add, one, x.readWrite(), 1);
  await dropped.get();
  dropped.close();
  await scheduler.wait();
  const before = available();
  await scheduler.trim();
  expect(available() - before).toBeGreaterThanOrEqual(64 * MIB);
  expect(scheduler.stats()).toMatchObject({ deviceBytes: 2 * MIB, hostBytes: 0 });
  expect(await read(kept)).toBe(1);
  await scheduler.close();
  expect(scheduler.stats()).toMatchObject({ deviceBytes: 0, hostBytes: 0 });
});

describe('data that is never closed', () => {
  const collect = async () => {
    await setImmediate();
    gc();
    await setImmediate();
  };
  const untilFreed = (scheduler, deviceBytes) =>
    vi.waitUntil(
      () =>
        collect()
          .then(() => scheduler.trim())
          .then(() => scheduler.stats().deviceBytes === deviceBytes),
      10_000,
    );

  test('is freed after it is collected, and not before its task is over', async () => {
    const scheduler = newScheduler();
    const latch = newLatch();
    const use = () =>
      void scheduler.on(device).launch(hold, one, latch.address, mebibytes(scheduler, 4).readWrite());
    use();
    await collect();
    const later = mebibytes(scheduler, 4);
    await scheduler.on(device).launch(add, one, later.readWrite(), 5).done;
    latch.open();
    await untilFreed(scheduler, 4 * MIB);
    expect(await read(later)).toBe(5);
  });

  test('is not watched for that if it is closed soon, which would burden the old heap', async () => {
    const scheduler = newScheduler();
    const register = vi.spyOn(FinalizationRegistry.prototype, 'register');
    onTestFinished(() => register.mockRestore());
    const kept = mebibytes(scheduler, 1);
    for (let i = 0; i < 1000; i++) mebibytes(scheduler, 1 + (i % 64)).close();
    await vi.waitUntil(() => register.mock.calls.length > 0, 10_000);
    expect(register.mock.calls.map(([handle]) => handle)).toEqual([kept]);
  });

  test('is not held at all once it is closed', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const closed = new WeakRef(mebibytes(newScheduler(), 1));
    closed.deref().close();
    await collect();
    expect(closed.deref()).toBeUndefined();
  });

  test('is freed with a scope that is never closed', async () => {
    const scheduler = newScheduler();
    const serve = (scope) => scope.on(device).launch(add, one, mebibytes(scope, 4).readWrite(), 1).done;
    await serve(scheduler.scope());
    await untilFreed(scheduler, 0);
  });

  test('stays while an access to it is kept, or a graph that sets it', async () => {
    const scheduler = newScheduler();
    const access = mebibytes(scheduler, 1).readWrite();
    const graph = await scheduler.record(() => {
      counter(scheduler).set(Int32Array.of(1));
      scheduler.on(device).launch(add, one, mebibytes(scheduler, 1).readWrite(), 1);
    });
    for (const _ of [1, 2]) {
      scheduler.on(device).launch(add, one, access, 2);
      await graph.launch().done;
      await collect();
    }
    expect(await scheduler.on(host).run([access], ([values]) => values[0]).done).toBe(4);
  });

  test('counts towards what V8 knows of, and the cache does not', async () => {
    const scheduler = new Scheduler();
    const adjust = vi.spyOn(addon, 'adjustExternalMemory');
    onTestFinished(() => adjust.mockRestore());
    const declared = () => adjust.mock.calls.reduce((sum, [change]) => sum + change, 0) / MIB;
    for (const size of [8, 16, 4, 32, 2]) {
      const x = scheduler.data({ dtype: 'uint8', shape: [size * MIB] });
      await scheduler.on(device).run([x.write()], () => {}).done;
      x.close();
    }
    expect([declared(), scheduler.stats().deviceBytes / MIB]).toEqual([34, 62]);
    await scheduler.close();
    expect(declared()).toBe(0);
  });

  test('is collected as the pool grows, since V8 knows of the memory', async () => {
    const scheduler = newScheduler();
    for (let round = 0; round < 100; round++) {
      await scheduler
        .on(device)
        .run([scheduler.data({ dtype: 'uint8', shape: [32 * MIB] }).write()], () => {}).done;
      await setImmediate();
    }
    expect(scheduler.stats().peakDeviceBytes).toBeLessThan(50 * 32 * MIB);
  });
});
