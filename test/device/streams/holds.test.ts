// When preemptible work is held, and when it is not.
import { ExecPlace } from 'execplace';
import { beforeEach, describe, expect, test } from 'vitest';
import { cu, driverPath, hasPartitions, isSimulated, simulator } from '../../support/driver.js';
import {
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  mebibytes,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
  until,
} from '../../support/fixtures.js';
import {
  add,
  device,
  expectHeld,
  held,
  hold,
  longChain,
  occupy,
  resident,
  warm,
} from '../../support/holds.js';
import { foreignStream, foreignWords, neighbour } from '../../support/neighbour.js';
import { range } from '../../support/pipelines.js';
import { setSlicing, withoutLeastShare } from '../../support/preemption.js';
import { runProgram } from '../../support/program.js';

beforeEach(withoutLeastShare);

describe('work of a higher priority holds', () => {
  test.each([
    ['a launch', ({ bulk, x }) => bulk.launch(add, one, x.readWrite(), 5).done],
    [
      'a body',
      ({ bulk, x }) =>
        bulk.run([x.write()], ([to], { stream }) => cu.setAsync(to.pointer, 5, 1, stream)).done,
    ],
    ['a download', ({ x }) => x.get().then(() => x.set(Int32Array.of(5)))],
  ])('%s, until it is over', async (_, submit) => {
    const tenants = await held();
    const done = submit(tenants);
    await expectHeld(tenants.scheduler, done);
    tenants.latch.open();
    await done;
    expect([
      await read(tenants.x),
      tenants.scheduler.stats().preemptions,
      tenants.other.stats().preemptions,
    ]).toEqual([5, 1, 0]);
  });

  test('a recorded graph', async () => {
    const [scheduler, other] = [newScheduler(), newScheduler()];
    const [bulk, x] = [scheduler.on(device, { preemptible: true }), counter(scheduler)];
    const graph = await scheduler.record(() => {
      for (const amount of [1, 2]) bulk.launch(add, one, x.readWrite(), amount);
    });
    await graph.launch().done;
    const latch = await occupy(other, await warm(other, { priority: 1 }));
    await expectHeld(scheduler, graph.launch().done);
    latch.open();
    expect(await read(x)).toBe(6);
  });

  test('work of a negative priority, even if its own is the default', async () => {
    const { scheduler, bulk, x } = await held({ priority: 0, bulkPriority: -1 });
    await expectHeld(scheduler, bulk.launch(add, one, x.readWrite(), 1).done);
  });

  test('work that only a task of a priority below its own waits for', async () => {
    const { scheduler, bulk, x } = await held({ bulkPriority: -1 });
    bulk.launch(add, one, x.readWrite(), 1);
    await expectHeld(scheduler, scheduler.on(host).run([x.read()], () => {}).done);
  });

  test('work whose closed data has blocks of the size that an urgent task needs', async () => {
    const { scheduler, bulk, urgent } = await held();
    const temporaries = range(8).map(() => mebibytes(scheduler, 1));
    const [{ done }] = temporaries.map((data) => bulk.launch(add, one, data.write(), 1));
    for (const data of temporaries) data.close();
    await expectHeld(scheduler, done);
    await urgent.launch(add, one, mebibytes(scheduler, 1).write(), 1).done;
    expect(await isPending(done)).toBe(true);
  });

  test('from the end of its wait for the start of a long batch', async () => {
    const scheduler = newScheduler();
    const [ordinary, urgent] = [await warm(scheduler, {}), await warm(scheduler, { priority: 1 })];
    const bulk = await warm(scheduler, { preemptible: true });
    const [latch, token, y] = [newLatch(), scheduler.token(), await resident(scheduler, ordinary)];
    ordinary.launch(add, one, y.readWrite(), 1, token.write());
    longChain(ordinary, y);
    ordinary.launch(hold, one, latch.address, y.readWrite());
    urgent.launch(hold, one, latch.address, null, token.read());
    await until(() => {
      bulk.launch(add, one, counter(scheduler).write(), 1);
      return scheduler.stats().preemptions > 0;
    });
  });

  test('work that has nothing to do with the `set` that an urgent task waits for', async () => {
    const { array } = foreignWords([0], 'pinned');
    const { scheduler, bulk, urgent, latch, x } = await held();
    const y = scheduler.adopt(array);
    urgent.launch(hold, one, latch.address, y.readWrite());
    y.set(Int32Array.of(1));
    urgent.launch(add, one, y.readWrite(), 1);
    await expectHeld(scheduler, bulk.launch(add, one, x.readWrite(), 1).done);
  });

  test("work that only another library's stream waits for", async () => {
    const { scheduler, bulk, latch, x } = await held({ priority: 0, bulkPriority: -1 });
    const { done } = bulk.launch(add, one, x.readWrite(), 1);
    await expectHeld(scheduler, done);
    const finishing = scheduler.finishInto(foreignStream());
    expect(await isPending(done)).toBe(true);
    latch.open();
    await finishing;
  });
});

describe('nothing is held', () => {
  test('by work of the same priority', async () => {
    const { scheduler, bulk, x } = await held({ priority: 0 });
    bulk.launch(add, one, x.readWrite(), 1);
    expect([await read(x), scheduler.stats().preemptions]).toEqual([1, 0]);
  });

  test.skipIf(ExecPlace.deviceCount() < 2)('by work on another device', async () => {
    const { scheduler, bulk, x } = await held({ place: ExecPlace.device(1) });
    bulk.launch(add, one, x.readWrite(), 1);
    expect([await read(x), scheduler.stats().preemptions]).toEqual([1, 0]);
  });

  test("by another library's stream that a scheduler starts after", async () => {
    const [scheduler, stream] = [newScheduler(), foreignStream()];
    const bulk = await warm(scheduler, { priority: -1, preemptible: true });
    const [other, latch, x] = [newScheduler(), newLatch(), await resident(scheduler, bulk)];
    neighbour.hold(stream, latch);
    other.startAfter(stream);
    expect(await isPending(other.on(host).run([], () => {}).done)).toBe(true);
    await bulk.launch(add, one, x.readWrite(), 1).done;
  });

  test('by urgent work that waits in the midst of a long batch', async () => {
    const scheduler = newScheduler();
    const [bulk, urgent] = [
      await warm(scheduler, { preemptible: true }),
      await warm(scheduler, { priority: 1 }),
    ];
    const [latch, token] = [newLatch(), scheduler.token()];
    const [x, y] = [await resident(scheduler, bulk), await resident(scheduler, urgent)];
    scheduler.on(device).launch(hold, one, latch.address, null, token.write());
    scheduler.stats();
    longChain(urgent, y);
    urgent.launch(add, one, y.readWrite(), 1, token.read());
    expect(await isPending(scheduler.wait())).toBe(true);
    await bulk.launch(add, one, x.readWrite(), 1).done;
  });

  test('by urgent work that waits for something else', async () => {
    const scheduler = newScheduler();
    const [bulk, urgent] = [
      await warm(scheduler, { preemptible: true }),
      await warm(scheduler, { priority: 1 }),
    ];
    const [latch, x, y] = [newLatch(), counter(scheduler), counter(scheduler)];
    scheduler.on(device).launch(hold, one, latch.address, y.readWrite());
    const waiting = urgent.launch(add, one, y.readWrite(), 1).done;
    expect(await isPending(waiting)).toBe(true);
    bulk.launch(add, one, x.readWrite(), 1);
    expect(await read(x)).toBe(1);
  });
});

test('held work keeps its least share', async () => {
  setSlicing({ leastShare: 0.05 });
  const { scheduler, bulk, x } = await held();
  for (let i = 0; i < 5; i++) bulk.launch(add, one, x.readWrite(), 1);
  expect(await read(x)).toBe(5);
  expect(scheduler.stats().preemptions).toBeGreaterThan(0);
});

describe('a hold ends', () => {
  test('when the least share has taken the last of its work', async () => {
    setSlicing({ leastShare: 0.05 });
    const { scheduler, bulk, x } = await held();
    for (const holds of [1, 2]) {
      await bulk.launch(add, one, x.readWrite(), 1).done;
      expect(scheduler.stats().preemptions).toBe(holds);
    }
  });

  test('when its scheduler closes', async () => {
    const { scheduler, bulk, x } = await held();
    const { done } = bulk.launch(add, one, x.readWrite(), 1);
    await expectHeld(scheduler, done);
    const later = scheduler
      .on(device, { priority: -1, preemptible: true })
      .launch(add, one, x.readWrite(), 1);
    void scheduler.close();
    await Promise.all([done, later.done]);
  });

  test.skipIf(!hasPartitions)('when its place closes', async () => {
    const partition = await device.split([8]);
    const { scheduler, bulk, x, latch } = await held({ place: partition.places[0] });
    const { done } = bulk.launch(add, one, x.readWrite(), 1);
    await expectHeld(scheduler, done);
    const closing = partition.close();
    await done;
    latch.open();
    await closing;
  });

  test('or never begins, if the urgent task is aborted', async () => {
    const scheduler = newScheduler();
    const [controller, gate, x, y] = [
      new AbortController(),
      newGate(),
      counter(scheduler),
      counter(scheduler),
    ];
    scheduler.on(host).run([y.write()], () => gate.opened);
    const { done } = scheduler
      .on(device, { priority: 1, signal: controller.signal })
      .launch(add, one, y.readWrite(), 1);
    controller.abort();
    await expectRejection(done, 'ABORTED');
    scheduler.on(device, { preemptible: true }).launch(add, one, x.readWrite(), 1);
    expect(await read(x)).toBe(1);
  });

  test.skipIf(!isSimulated)('when a driver error fails its work', async () => {
    const { scheduler, bulk, urgent, x } = await held();
    const { done } = bulk.launch(add, one, x.readWrite(), 1);
    await expectHeld(scheduler, done);
    simulator.fail('cuLaunchKernel', 0, 999);
    await expectRejection(urgent.launch(add, one, counter(scheduler).readWrite(), 1).done, 'CUDA_ERROR');
    await expectRejection(done, 'CUDA_ERROR');
  });

  /** A program whose task `done` is held by what `start` begins, until `end` has run. */
  const outcomeOf = (start, end) =>
    runProgram(`
      const { addon } = await import('./dist/native/binding.js');
      addon.setSlicing(100, 0);
      const scheduler = new Scheduler();
      const bulk = scheduler.on(ExecPlace.device(0), { preemptible: true });
      await bulk.run([], () => {}).done;
      ${start}
      const outcome = bulk.run([], () => {}).done.then(() => 'done', ({ code }) => code);
      while (scheduler.stats().preemptions === 0) await new Promise((resolve) => setTimeout(resolve, 1));
      ${end}
      print(await outcome);
      await scheduler.close().catch(() => {});`);

  test('when the Worker that has the urgent work is terminated', async () => {
    const start = `
      const { Worker } = await import('node:worker_threads');
      const worker = new Worker(\`import('execplace').then(({ ExecPlace, Scheduler }) =>
        new Scheduler().on(ExecPlace.device(0), { priority: 1 }).run([], () => {
          require('node:worker_threads').parentPort.postMessage(0);
          for (;;);
        }))\`, { eval: true, execArgv: [] });
      await new Promise((resolve) => worker.once('message', resolve));`;
    expect(await outcomeOf(start, 'await worker.terminate();')).toEqual(['done']);
  });

  test('when the urgent work faults', async () => {
    const start = `
      const source = \`extern "C" __global__ void trap(volatile int* flags) {
        for (flags[0] = 1; !flags[1];) __nanosleep(200000);
        __trap();
      }\`;
      const trap = await Kernel.compile({ name: 'trap', params: ['uint64'], source });
      const { default: koffi } = await import('koffi');
      const allocate = koffi.load(${JSON.stringify(driverPath)}).func('int cuMemHostAlloc(void*, uint64_t, int)');
      const address = new BigUint64Array(1);
      ExecPlace.device(0).activate(() => allocate(address, 8, 3));
      const flags = new Int32Array(koffi.view(address[0], 8)).fill(0);
      const other = new Scheduler();
      other.on(ExecPlace.device(0), { priority: 1 }).launch(trap, { grid: 1, block: 1 }, address[0]).done.catch(() => {});
      while (!flags[0]) await new Promise((resolve) => setTimeout(resolve, 1));`;
    expect(await outcomeOf(start, 'flags[1] = 1;')).toEqual(['DEVICE_FAULT']);
  });
});

test('preemptible is a boolean, and needs a GPU place', () => {
  const scheduler = newScheduler();
  expectThrow(() => scheduler.on(device, { preemptible: 1 }), 'INVALID_ARGUMENT', /preemptible must be/);
  expectThrow(() => scheduler.on(host, { preemptible: true }), 'INVALID_ARGUMENT', /host place, preemptible/);
});
