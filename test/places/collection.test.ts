import { ExecPlace } from 'execplace';
import { expect, test } from 'vitest';
import {
  compileAdd,
  compileHold,
  counter,
  isPending,
  mebibytes,
  newLatch,
  newScheduler,
  one,
  read,
  untilReplayed,
} from '../support/fixtures.js';
import { survivorsOf } from '../support/growth.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);
const increment = (executor, x) => executor.launch(add, one, x.readWrite(), 1);

/** Gives references to the places of a partition that has been used and closed. */
async function closedAfter(use) {
  const partition = await device.split([16, 'rest']);
  await use(partition.places);
  await partition.close();
  return partition.places.map((place) => new WeakRef(place));
}

test.each([
  [
    'ready() for a list that begins with an open place',
    (scheduler, places) => scheduler.ready([device, ...places]),
  ],
  ['ready() for a list that ends with one', (scheduler, places) => scheduler.ready([...places, device])],
  ['a choice of places', (scheduler, places, x) => increment(scheduler.on(places), x).done],
  [
    'a replayed loop',
    (scheduler, [place], x) =>
      untilReplayed(scheduler, 16, () => {
        for (let i = 0; i < 16; i++) increment(scheduler.on(place), x);
      }),
  ],
  [
    'it has used memory that was cached while busy',
    async (scheduler, [place]) => {
      await increment(scheduler.on(place), counter(scheduler)).done;
      const [latch, temporary] = [newLatch(), mebibytes(scheduler, 1)];
      const { done } = scheduler.on(place).launch(hold, one, latch.address, temporary.readWrite());
      temporary.close();
      expect(await isPending(done)).toBe(true);
      latch.open();
    },
  ],
])('a closed partition is collected after %s', async (_, use) => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const references = await closedAfter((places) => use(scheduler, places, x));
  expect(await survivorsOf(references)).toBe(0);
});

test('data outlives the partition that wrote it, and does not keep that alive', async () => {
  const scheduler = newScheduler();
  const [x, y] = [counter(scheduler), counter(scheduler)];
  const references = await closedAfter(([a, b]) => {
    increment(scheduler.on(a), x);
    increment(scheduler.on(b), y);
  });
  expect(await survivorsOf(references)).toBe(0);
  expect([await read(x), await read(y)]).toEqual([1, 1]);
});

test("a closed partition is collected though it had the scheduler's last launch", async () => {
  const scheduler = newScheduler();
  const references = await closedAfter(([place]) => increment(scheduler.on(place), counter(scheduler)).done);
  expect(await survivorsOf(references)).toBe(0);
});
