import { setImmediate } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  compileAdd,
  compileHold,
  counter,
  isPending,
  newLatch,
  newScheduler,
  one,
  read,
  replayedBy,
} from '../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);

/** From now on the clock moves only when the result is called, by 10 µs. */
function stopClock() {
  let now = performance.now() + 10;
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => spy.mockRestore());
  return () => {
    now += 0.01;
  };
}

/** The turns of the event loop during 10 ms of a loop that awaits `ready()`. */
async function turnsDuringLoop(scheduler, tick) {
  let turns = 0;
  let isOver = false;
  const counting = (async () => {
    for (; !isOver; turns++) await setImmediate();
  })();
  for (let i = 0; i < 1000; i++) {
    await scheduler.ready();
    tick();
  }
  isOver = true;
  await counting;
  return turns;
}

test('a loop yields often for as long as its thread has urgent work, on any scheduler', async () => {
  const [bulk, urgent] = [newScheduler(), new Scheduler()];
  const tick = stopClock();
  expect(await turnsDuringLoop(bulk, tick)).toBeLessThan(10);
  await urgent.on(device, { priority: 1 }).run([], () => {}).done;
  expect(await turnsDuringLoop(bulk, tick)).toBeGreaterThan(150);
  await urgent.close();
  expect(await turnsDuringLoop(bulk, tick)).toBeLessThan(10);
});

test('such a loop is still replayed', async () => {
  const scheduler = newScheduler();
  await scheduler.on(device, { priority: 1 }).run([], () => {}).done;
  const cells = Array.from({ length: 37 }, () => counter(scheduler));
  let laps = 0;
  const loop = async () => {
    for (let lap = 0; lap < 200; lap++, laps++) {
      for (const cell of cells) {
        await scheduler.ready();
        scheduler.on(device).launch(add, one, cell.readWrite(), 1);
      }
    }
    await scheduler.wait();
  };
  await expect.poll(() => replayedBy(scheduler, loop), { timeout: 50_000 }).toBeGreaterThan(0.8 * 200 * 37);
  expect(await read(cells[36])).toBe(laps);
});

test('of the tasks that end while the event loop is busy, the most urgent is answered first', async () => {
  const scheduler = newScheduler();
  const latch = newLatch();
  const answered = [];
  const tasks = [0, 1, 2].map(async (priority) => {
    await scheduler.on(device, { priority }).launch(hold, one, latch.address, null).done;
    answered.push(priority);
  });
  expect(await isPending(Promise.race(tasks))).toBe(true);
  latch.open();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
  await Promise.all(tasks);
  expect(answered).toEqual([2, 1, 0]);
});
