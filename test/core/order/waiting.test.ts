import { readFile } from 'node:fs/promises';
import { ExecPlace, Kernel } from 'execplace';
import { describe, expect, test } from 'vitest';
import {
  compileAdd,
  compileHold,
  counter,
  host,
  isPending,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
  split,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);

describe('events and waits', () => {
  test('a chain of 10,000 tasks makes no waits, and one event for each window', async () => {
    const scheduler = newScheduler({ replay: 'off' });
    const x = counter(scheduler);
    const executor = scheduler.on(device);
    for (let i = 0; i < 10_000; i++) executor.launch(add, one, x.readWrite(), 1);
    await scheduler.wait();
    expect(scheduler.stats()).toMatchObject({
      tasks: 10_000,
      streamWaits: 0,
      eventsRecorded: Math.ceil(10_000 / 256),
    });
    expect(await read(x)).toBe(10_000);
  });

  test('a wait that another implies is dropped', async () => {
    const [a, b, c] = await split([8, 8, 8]);
    const scheduler = newScheduler();
    const [first, second] = [scheduler.token(), scheduler.token()];
    scheduler.on(a).launch(add, { grid: 0, block: 1 }, null, 0, first.write());
    scheduler.on(b).launch(add, { grid: 0, block: 1 }, null, 0, first.read(), second.write());
    scheduler.on(c).launch(add, { grid: 0, block: 1 }, null, 0, first.read(), second.read());
    expect(scheduler.stats()).toMatchObject({ streamWaits: 2, eventsRecorded: 3 });
  });

  test('work that is known to be over is not waited for', async () => {
    const [a, b] = await split([8, 8]);
    const scheduler = newScheduler();
    const x = counter(scheduler);
    await scheduler.on(a).launch(add, one, x.readWrite(), 1).done;
    await scheduler.on(b).launch(add, one, x.readWrite(), 1).done;
    // One event for the fill, and one for each launch.
    expect(scheduler.stats()).toMatchObject({ streamWaits: 0, eventsRecorded: 3, copies: 0 });
  });
});

describe('no needless waiting', () => {
  test('a short task ends first, beside a place with more long tasks than streams', async () => {
    const [fast, bulk] = await split([16, 'rest']);
    const scheduler = newScheduler();
    const latch = newLatch();
    for (let i = 0; i < 12; i++) scheduler.on(bulk).launch(hold, one, latch.address, null);
    const x = scheduler.data(Int32Array.of(1));
    scheduler.on(fast).launch(add, one, x.readWrite(), 1);
    expect(await read(x)).toBe(2);
    expect(await isPending(scheduler.wait())).toBe(true);
  });

  test("tasks that wait for another place do not take all of a place's streams", async () => {
    const [fast, bulk] = await split([16, 'rest']);
    const scheduler = newScheduler();
    const [latch, slow] = [newLatch(), scheduler.token()];
    scheduler.on(bulk).launch(hold, one, latch.address, null, slow.write());
    const waiting = Array.from({ length: 12 }, () => counter(scheduler));
    for (const x of waiting) scheduler.on(fast).launch(add, one, x.readWrite(), 1, slow.read());
    const free = Array.from({ length: 12 }, () => counter(scheduler));
    await Promise.all(free.map((x) => scheduler.on(fast).launch(add, one, x.readWrite(), 1).done));
    expect(await isPending(scheduler.wait())).toBe(true);
    latch.open();
    expect(await Promise.all([...waiting, ...free].map(read))).toEqual(new Array(24).fill(1));
  });

  test('work that waits for one place does not queue behind work that waits for another', async () => {
    const [slow, middle, quick] = await split([8, 8, 8]);
    const scheduler = newScheduler();
    const [latch, turn, x] = [newLatch(), scheduler.token(), counter(scheduler)];
    scheduler.on(slow).launch(hold, one, latch.address, null, turn.write());
    for (let i = 0; i < 6; i++)
      scheduler.on(middle).launch(add, one, counter(scheduler).readWrite(), 1, turn.read());
    scheduler.on(quick).launch(add, one, x.readWrite(), 1);
    scheduler.on(middle).launch(add, one, x.readWrite(), 1);
    expect(await read(x)).toBe(2);
    expect(await isPending(scheduler.wait())).toBe(true);
  });

  test("one scheduler's work does not queue behind another's", async () => {
    const [busy, other] = [newScheduler(), newScheduler()];
    const [latch, x] = [newLatch(), counter(other)];
    const long = busy.on(device).launch(hold, one, latch.address, null);
    other.on(device).launch(add, one, x.readWrite(), 1);
    expect(await read(x)).toBe(1);
    expect(await isPending(long.done)).toBe(true);
  });

  test('a result that is asked for late does not wait for the task after it', async () => {
    const scheduler = newScheduler();
    const [latch, x, turn] = [newLatch(), counter(scheduler), scheduler.token()];
    const short = scheduler.on(device).launch(add, one, x.readWrite(), 1, turn.write());
    const long = scheduler.on(device).launch(hold, one, latch.address, null, turn.read());
    expect(await isPending(long.done)).toBe(true);
    await short.done;
    expect([await read(x), await isPending(long.done)]).toEqual([1, true]);
  });

  test("a stream with a full launch queue does not stall its place's other streams", async () => {
    const scheduler = newScheduler();
    const [latch, x, y] = [newLatch(), counter(scheduler), counter(scheduler)];
    scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
    for (let i = 0; i < 3000; i++) scheduler.on(device).launch(add, one, x.readWrite(), 1);
    const slow = read(x);
    expect(await isPending(slow)).toBe(true);
    scheduler.on(device).launch(add, one, y.readWrite(), 7);
    expect(await read(y)).toBe(7);
    expect(await isPending(slow)).toBe(true);
    latch.open();
    expect(await slow).toBe(3001);
  });

  test('a kernel never used before runs while another is held behind a host task', async () => {
    const scheduler = newScheduler();
    const [gate, x, y] = [newGate(), counter(scheduler), counter(scheduler)];
    scheduler.on(host).run([x.readWrite()], () => gate.opened);
    scheduler.on(device).launch(add, one, x.readWrite(), 1);
    const source = 'extern "C" __global__ void fresh(int* x) { *x = 42; }';
    scheduler
      .on(device)
      .launch(await Kernel.compile({ name: 'fresh', params: ['int32*'], source }), one, y.write());
    expect(await read(y)).toBe(42);
    gate.open();
    expect(await read(x)).toBe(1);
  });

  test("a kernel's first launch does not wait for another partition's running kernel", async () => {
    const source = 'extern "C" __global__ void unused(int* x) { *x = 43; }';
    const unused = await Kernel.compile({ name: 'unused', params: ['int32*'], source });
    const [fast, bulk] = await split([16, 'rest']);
    const scheduler = newScheduler();
    const [latch, x] = [newLatch(), counter(scheduler)];
    const long = scheduler.on(bulk).launch(hold, one, latch.address, null);
    expect(await isPending(long.done)).toBe(true);
    scheduler.on(fast).launch(unused, one, x.write());
    expect(await read(x)).toBe(43);
    expect(await isPending(long.done)).toBe(true);
  });

  test('timers and file reads go on while sixteen kernels are awaited', async () => {
    const scheduler = newScheduler();
    const latch = newLatch();
    const all = Promise.all(
      Array.from({ length: 16 }, () => scheduler.on(device).launch(hold, one, latch.address, null).done),
    );
    for (let tick = 0; tick < 10; tick++) await new Promise((resolve) => setTimeout(resolve, 5));
    expect(await readFile(new URL(import.meta.url), 'utf8')).toContain('sixteen kernels');
    expect(await isPending(all)).toBe(true);
    latch.open();
    await all;
  });
});

test('GPU task, async host task, GPU task finishes while the program submits, allocates and frees', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  for (let round = 0; round < 30; round++) {
    scheduler.on(device).launch(add, one, x.readWrite(), 1);
    scheduler.on(host).run([x.readWrite()], async ([values]) => {
      await new Promise(setImmediate);
      values[0] += 10;
    });
    scheduler.on(device).launch(add, one, x.readWrite(), 100);
    const temporary = scheduler.data({ dtype: 'int32', shape: [300_000 + 50_000 * round], fill: 0 });
    scheduler.on(device).launch(add, one, temporary.readWrite(), 1);
    temporary.close();
    await scheduler.trim();
  }
  expect(await read(x)).toBe(30 * 111);
});

describe('wait and ready', () => {
  test('wait covers what was submitted before it, held tasks too, and nothing later', async () => {
    const scheduler = newScheduler();
    const [gate, later, latch, x] = [newGate(), newGate(), newLatch(), counter(scheduler)];
    scheduler.on(host).run([x.readWrite()], () => gate.opened);
    scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
    const waiting = scheduler.wait();
    scheduler.on(host).run([], () => later.opened);
    gate.open();
    expect(await isPending(waiting)).toBe(true);
    latch.open();
    await waiting;
  });

  test('ready holds back a full place, and only that one', async () => {
    const scheduler = newScheduler({ hostConcurrency: 1 });
    const [gate, latch, x] = [newGate(), newLatch(), counter(scheduler)];
    scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
    for (let i = 0; i < 4096; i++) scheduler.on(device).launch(add, one, x.readWrite(), 1);
    await scheduler.ready(host);
    for (let i = 0; i < 4; i++) scheduler.on(host).run([], () => gate.opened);
    const [atDevice, atHost, everywhere] = [device, host, undefined].map((place) => scheduler.ready(place));
    expect(await isPending(Promise.race([atDevice, atHost, everywhere]))).toBe(true);
    latch.open();
    await atDevice;
    expect(await isPending(everywhere)).toBe(true);
    gate.open();
    await everywhere;
  });

  test('ready lets concurrent producers in one by one', async () => {
    const scheduler = newScheduler({ hostConcurrency: 1 });
    let [outstanding, most] = [0, 0];
    const produce = async () => {
      await scheduler.ready(host);
      most = Math.max(most, ++outstanding);
      await scheduler.on(host).run([], () => new Promise(setImmediate).then(() => outstanding--)).done;
    };
    await Promise.all(Array.from({ length: 200 }, produce));
    expect(most).toBe(4);
  });

  test('ready counts the bytes that wait to be uploaded', async () => {
    const scheduler = newScheduler();
    const [latch, frame] = [newLatch(), new Int32Array(16 * 2 ** 20)];
    const x = scheduler.data({ dtype: 'int32', shape: [frame.length] });
    scheduler.on(device).launch(hold, one, latch.address, x.write());
    let admitted = 0;
    for (; admitted < 6 && !(await isPending(scheduler.ready(device))); admitted++) {
      x.set(frame);
      scheduler.on(device).launch(add, one, x.readWrite(), 1);
    }
    expect(admitted).toBe(4);
  });

  test('a loop around ready still makes far fewer events than tasks', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    for (let i = 0; i < 2000; i++) {
      await scheduler.ready();
      scheduler.on(device).launch(add, one, x.readWrite(), 1);
    }
    expect(scheduler.stats().eventsRecorded).toBeLessThan(1000);
  });

  test('a chain of synchronous host bodies lets timers in', async () => {
    const scheduler = newScheduler();
    const turn = scheduler.token();
    let hasTicked = false;
    const arm = () =>
      setTimeout(() => {
        hasTicked = true;
      }, 1);
    scheduler.on(host).run([turn.write()], arm);
    const tasks = Array.from({ length: 20_000 }, () =>
      scheduler.on(host).run([turn.write()], () => hasTicked),
    );
    expect(await tasks.at(-1).done).toBe(true);
  });

  test('a loop around ready lets timers in', async () => {
    const scheduler = newScheduler();
    let hasTicked = false;
    setTimeout(() => {
      hasTicked = true;
    }, 1);
    for (let turn = 0; turn < 5e6 && !hasTicked; turn++) await scheduler.ready();
    expect(hasTicked).toBe(true);
  });
});
