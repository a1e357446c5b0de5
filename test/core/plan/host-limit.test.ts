import { setTimeout } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { describe, expect, test, vi } from 'vitest';
import {
  compileAdd,
  counter,
  expectThrow,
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
import { hold, step } from '../../support/neighbour.js';

const device = ExecPlace.device(0);
const add = await compileAdd();

test('refuses a set that does not fit, and leaves the data as it was', async () => {
  const scheduler = newScheduler({ hostMemoryLimit: 3 * MIB });
  const [x, y, z] = [1, 2, 3].map((value) => scheduler.data(new Int32Array(MIB / 4).fill(value)));
  expectThrow(
    () => x.set(new Int32Array(MIB / 4)),
    'OUT_OF_MEMORY',
    /Cannot set data #1.*3145728 bytes live.*hostMemoryLimit/,
  );
  expect(await read(x)).toBe(1);
  y.close();
  z.close();
  expect(await read(scheduler.data(new Int32Array(MIB / 2).fill(4)))).toBe(4);
});

test('drops host copies of what is on the device, and lets gets and host tasks take turns', async () => {
  const scheduler = new Scheduler({ hostMemoryLimit: 2 * MIB });
  const all = [];
  for (let value = 0; value < 8; value++) {
    all.push(scheduler.data(new Int32Array(MIB / 4).fill(value)));
    await scheduler.on(device).launch(step, one, counter(scheduler).write(), false, all[value].read(), 0)
      .done;
  }
  expect(await Promise.all(all.map(read))).toEqual([...all.keys()]);
  const inTasks = all.map((x) => scheduler.on(host).run([x.read()], async ([values]) => values[0]).done);
  expect(await Promise.all(inTasks)).toEqual([...all.keys()]);
  await scheduler.close();
});

test('a loop that awaits ready() streams through a small limit', async () => {
  const scheduler = newScheduler({ hostMemoryLimit: 16 * MIB });
  const [total, turn, latch] = [counter(scheduler), scheduler.token(), newLatch()];
  scheduler.on(device).launch(hold, one, latch.address, null, turn.write());
  const streaming = (async () => {
    for (let item = 0; item < 100; item++) {
      await scheduler.ready();
      const x = scheduler.data(new Int32Array(MIB / (item % 2 ? 4 : 8)).fill(item));
      scheduler.on(device).launch(step, one, total.write(), false, x.read(), 0, turn.read());
      x.close();
    }
  })();
  expect(await isPending(streaming)).toBe(true);
  latch.open();
  await streaming;
  expect(await read(total)).toBe(99);
});

test('blocks whose views have been collected do not raise the limit', async () => {
  const scheduler = newScheduler({ hostMemoryLimit: 4 * MIB });
  for (let round = 0; round < 20; round++) {
    const x = mebibytes(scheduler, 1);
    await scheduler.on(host).run([x.readWrite()], () => {}).done;
    x.close();
  }
  await vi.waitUntil(() => gc() ?? scheduler.stats().hostBytes <= 4 * MIB, 10_000);
  const kept = [1, 2, 3, 4].map(() => scheduler.data(new Int32Array(MIB / 4)));
  expectThrow(() => scheduler.data(new Int32Array(MIB / 4)), 'OUT_OF_MEMORY');
  expect(await read(kept[0])).toBe(0);
});

test('a large task is not passed for ever by small ones, and holds up no eviction on the device', async () => {
  const scheduler = newScheduler({ hostMemoryLimit: 4 * MIB, memoryLimit: MIB });
  const [gate, order] = [newGate(), []];
  const visit = (name, size, until) => {
    const x = mebibytes(scheduler, size);
    scheduler.on(host).run([x.read()], () => order.push(name) && until);
    x.close();
  };
  visit('first', 1, gate.opened);
  visit('large', 4);
  await setTimeout(10);
  visit('small', 1);
  for (const _ of [1, 2]) await scheduler.on(device).run([mebibytes(scheduler, 1).read()], () => {}).done;
  gate.open();
  await scheduler.wait();
  expect(order).toEqual(['first', 'large', 'small']);
});

describe('a body that awaits work which lacks memory', () => {
  test('gets an error if it holds that memory itself', async () => {
    const scheduler = newScheduler({ hostMemoryLimit: 3 * MIB });
    const [own, other] = [mebibytes(scheduler, 2), mebibytes(scheduler, 2)];
    const { done } = scheduler.on(host).run([own.readWrite()], () => other.get().catch(({ code }) => code));
    expect(await done).toBe('OUT_OF_MEMORY');
  });

  test('or if a recording does, though a close waits behind the body', async () => {
    const scheduler = newScheduler({ memoryLimit: 2 * MIB });
    const [recorded, large, own] = [1, 2, 1].map((size) => mebibytes(scheduler, size));
    const write = (x) => scheduler.on(device).launch(add, one, x.readWrite(), 1);
    await scheduler.record(() => write(recorded));
    const { done } = scheduler.on(host).run([own.read()], () => write(large).done.catch(({ code }) => code));
    own.close();
    expect(await done).toBe('OUT_OF_MEMORY');
  });

  test('has that work served ahead of a task that waits for the body', async () => {
    const scheduler = newScheduler({ hostMemoryLimit: 3 * MIB });
    const [own, next, small] = [
      mebibytes(scheduler, 2),
      mebibytes(scheduler, 2),
      counter(scheduler, { fill: 5 }),
    ];
    const { done } = scheduler.on(host).run([own.read()], () => setTimeout(10).then(() => read(small)));
    const waiter = scheduler.on(host).run([next.read()], () => 'ran');
    expect([await done, await waiter.done]).toEqual([5, 'ran']);
  });
});
