import { setImmediate } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  compileAdd,
  compileHold,
  counter,
  expectRejection,
  host,
  isPending,
  MIB,
  newLatch,
  newScheduler,
  one,
  read,
  replayedBy,
} from '../../support/fixtures.js';
import { runProgram } from '../../support/program.js';

const nextTick = () => new Promise((resolve) => process.nextTick(resolve));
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

test("a slow loop's launches go out as it runs, though its turns are short", async () => {
  const scheduler = newScheduler();
  await scheduler.on(device, { priority: 1 }).run([], () => {}).done;
  const x = counter(scheduler);
  const tick = stopClock();
  const before = scheduler.stats().eventsRecorded;
  for (let i = 0; i < 200; i++) {
    await scheduler.ready();
    scheduler.on(device).launch(add, one, x.readWrite(), 1);
    for (let ticks = 0; ticks < 500; ticks++) tick();
  }
  // Each batch ends with an event.
  expect(scheduler.stats().eventsRecorded - before).toBeGreaterThan(20);
  expect(await read(x)).toBe(200);
});

test('ready() checks its argument at each call', async () => {
  const scheduler = newScheduler();
  const partition = await device.split([8]);
  await Promise.all([scheduler.ready(), scheduler.ready(partition.places[0])]);
  await partition.close();
  await expectRejection(scheduler.ready(partition.places[0]), 'CLOSED');
  await expectRejection(scheduler.ready(null), 'INVALID_ARGUMENT');
});

test('a loop that has filled a place goes on when there is room for many tasks, and not for each one', async () => {
  const scheduler = newScheduler({ queueLimit: 128, replay: 'off' });
  const gpu = scheduler.on(device);
  const x = counter(scheduler);
  await gpu.launch(add, one, x.readWrite(), 0).done;
  const latches = [newLatch(), newLatch(), newLatch()];
  for (const [index, count] of [2, 6, 56].entries()) {
    for (let i = 0; i < count; i++) gpu.launch(hold, one, latches[index].address, x.readWrite());
    scheduler.stats();
  }
  const ready = scheduler.ready(device);
  expect(await isPending(ready)).toBe(true);
  latches[0].open();
  expect(await isPending(ready)).toBe(true);
  latches[1].open();
  await ready;
  latches[2].open();
  expect(await read(x)).toBe(64);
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

test('a task is answered while the program fakes its timers', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  vi.useFakeTimers();
  onTestFinished(() => void vi.runOnlyPendingTimers().useRealTimers());
  await scheduler.on(device).launch(add, one, x.readWrite(), 1).done;
  expect(await read(x)).toBe(1);
}, 20_000);

describe('a large get()', () => {
  const length = 2 * MIB;
  const wordsOf = (value) => new Int32Array(length).fill(value);
  const sharedWords = () => new Int32Array(new SharedArrayBuffer(4 * length));
  const isAll = (words, value) => Buffer.from(words.buffer).equals(Buffer.from(wordsOf(value).buffer));

  test.each([
    ['leaves the event loop free while it fills a new array', undefined, true],
    ["fills the program's own array on the spot", new Int32Array(length), false],
    ['fills shared memory on the spot too', sharedWords(), false],
  ])('%s', async (_, into, turns) => {
    const x = newScheduler().data(wordsOf(3));
    let isOver = false;
    const result = x.get({ into }).finally(() => {
      isOver = true;
    });
    await nextTick();
    for (let hops = 0; hops < 20; hops++) await undefined;
    expect(isOver).toBe(!turns);
    expect(isAll(await result, 3)).toBe(true);
  });

  test.each([
    ['transferred', ({ buffer }) => structuredClone(buffer, { transfer: [buffer] })],
    ['shrunk', ({ buffer }) => buffer.resize(0)],
  ])('rejects if its array is %s meanwhile', async (_, spoil) => {
    const into = new Int32Array(new ArrayBuffer(4 * length, { maxByteLength: 4 * length }));
    const result = newScheduler().data(wordsOf(3)).get({ into });
    spoil(into);
    await expectRejection(result, 'INVALID_ARGUMENT', /detached or resized/);
  });

  test('gives the contents at its point of the program, though many wait and the scheduler closes', async () => {
    const scheduler = new Scheduler();
    const x = scheduler.data(wordsOf(0));
    const results = [];
    for (let i = 1; i <= 12; i++) {
      if (i % 3 === 0) scheduler.on(host).run([x.readWrite()], ([words]) => void words.fill(i));
      else x.set(wordsOf(i));
      results.push(x.get(), x.get(), x.get());
    }
    await scheduler.close();
    for (const [index, result] of results.entries())
      expect(isAll(await result, 1 + Math.floor(index / 3))).toBe(true);
  });

  test('has given its memory back by the end of a later wait()', async () => {
    const scheduler = newScheduler({ hostMemoryLimit: 20 * MIB });
    const x = scheduler.data(wordsOf(3));
    const result = x.get();
    x.close();
    await scheduler.wait();
    scheduler.data(new Uint8Array(16 * MIB));
    expect(isAll(await result, 3)).toBe(true);
  });

  test('does no harm when its Worker is terminated', async () => {
    const printed = await runProgram(`
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      const source = \`
        import('execplace').then(({ Scheduler }) => {
          const x = new Scheduler().data(new Uint8Array(64 << 20));
          for (let i = 0; i < 8; i++) x.get();
          setImmediate(() => require('node:worker_threads').parentPort.postMessage(0));
        });\`;
      for (let i = 0; i < 5; i++) {
        const worker = new Worker(source, { eval: true, execArgv: [] });
        await once(worker, 'message');
        await worker.terminate();
      }
      print('alive');`);
    expect(printed).toEqual(['alive']);
  });
});
