import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cu } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
  expectRejection,
  expectThrow,
  first,
  isPending,
  MIB,
  mebibytes,
  newLatch,
  newScheduler,
  one,
} from '../../support/fixtures.js';
import { hasPackages, importFile } from '../../support/python.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);

/** Another library's pool: that many slots of 1 MiB. */
function newPool(slots, onEmpty = () => null) {
  const base = device.activate(() => cu.allocate(slots * MIB));
  onTestFinished(() => void device.activate(() => cu.free(base)));
  const free = Array.from({ length: slots }, (_, slot) => base + BigInt(slot * MIB));
  const calls = new Set();
  const note = (...told) => calls.add(String([...told, cu.current() === device.context]));
  return {
    calls,
    available: () => free.length,
    allocate(bytes, place) {
      note('allocate', bytes, place === DataPlace.device(0));
      return (bytes <= MIB && free.pop()) || onEmpty();
    },
    free(address, bytes, place) {
      note('free', bytes, place === DataPlace.device(0));
      free.push(address);
    },
  };
}

const fail = () => {
  throw new RangeError('the pool is dry');
};

test.each([
  ['gives null', undefined, /the allocator has none/],
  ['throws', fail, /the allocator failed: the pool is dry/],
])(
  'one that runs out and %s leads to eviction, and gets all its memory back',
  async (_, onEmpty, message) => {
    const allocator = newPool(2, onEmpty);
    const scheduler = new Scheduler({ allocator });
    const all = Array.from({ length: 6 }, () => mebibytes(scheduler, 1));
    for (const _ of [1, 2])
      for (const [index, x] of all.entries()) scheduler.on(device).launch(add, one, x.readWrite(), index);
    const { done } = scheduler.on(device).run(
      all.slice(0, 3).map((x) => x.read()),
      () => {},
    );
    const error = await expectRejection(done, 'OUT_OF_MEMORY', message);
    expect(error.cause instanceof RangeError).toBe(onEmpty === fail);

    expect(await Promise.all(all.map(first))).toEqual([0, 2, 4, 6, 8, 10]);
    await scheduler.close();
    expect(allocator.available()).toBe(2);
    expect([...allocator.calls]).toEqual([`allocate,${MIB},true,true`, `free,${MIB},true,true`]);
  },
);

test('trim gives memory back only once the work on it is over', async () => {
  const allocator = newPool(1);
  const scheduler = newScheduler({ allocator });
  const [x, latch] = [mebibytes(scheduler, 1), newLatch()];
  scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
  x.close();
  const trimming = scheduler.trim();
  expect([await isPending(trimming), allocator.available()]).toEqual([true, 0]);
  latch.open();
  await trimming;
  expect(allocator.available()).toBe(1);
});

test.skipIf(!hasPackages('numpy'))(
  'a tensor that Python keeps holds its memory back from the allocator',
  async () => {
    const plain = await importFile(new URL('../../bindings/python/plain.py', import.meta.url));
    await plain.call('execute', 'globals()["keep"] = kept.append');
    const allocator = newPool(1);
    const scheduler = new Scheduler({ allocator });
    scheduler.on(device).run([mebibytes(scheduler, 1).read()], await plain.body('keep'));
    await scheduler.close();
    expect(allocator.available()).toBe(0);
    await plain.call('execute', 'kept.clear()');
    await vi.waitUntil(() => allocator.available() === 1, 10_000);
  },
);

test('it may call the scheduler', async () => {
  const pool = newPool(2);
  const allocate = (...values) => {
    for (let i = 0; i < 300; i++) scheduler.token().close();
    scheduler.stats();
    return pool.allocate(...values);
  };
  const scheduler = newScheduler({ allocator: { ...pool, allocate } });
  const all = [1, 2, 3].map(() => mebibytes(scheduler, 1));
  for (const x of all) scheduler.on(device).launch(add, one, x.readWrite(), 4);
  expect(await Promise.all(all.map(first))).toEqual([4, 4, 4]);
});

test('a bad allocator, a bad address or a free that throws gets a clear error', async () => {
  expectThrow(() => new Scheduler({ allocator: () => 0n }), 'INVALID_ARGUMENT', /allocate\(\) and free\(\)/);
  expectThrow(
    () => new Scheduler({ allocator: { allocate() {} } }),
    'INVALID_ARGUMENT',
    /allocator.free must be/,
  );

  const pool = newPool(2);
  const address = pool.allocate(1);
  for (const result of [undefined, Number(address), 0n, address + 8n, 0x1000n]) {
    const freed = [];
    const scheduler = newScheduler({
      allocator: { allocate: () => result, free: (given) => freed.push(given) },
    });
    const { done } = scheduler.on(device).launch(add, one, mebibytes(scheduler, 0.5).readWrite(), 1);
    await expectRejection(
      done,
      'INVALID_ARGUMENT',
      /The allocator's result must be null, or the address of 524288 bytes/,
    );
    expect(freed).toEqual(typeof result === 'bigint' && result ? [result] : []);
  }

  const scheduler = new Scheduler({ allocator: { ...pool, free: fail } });
  scheduler.on(device).launch(add, one, mebibytes(scheduler, 1).readWrite(), 1);
  await expectRejection(scheduler.close(), 'TASK_FAILED', /failed to free 1048576 bytes.*the pool is dry/);
});
