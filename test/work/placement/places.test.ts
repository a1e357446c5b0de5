import { DataPlace, ExecPlace } from 'execplace';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  compileAdd,
  compileHold,
  compileStep,
  counter,
  expectRejection,
  expectThrow,
  first,
  host,
  isPending,
  MIB,
  mebibytes,
  newLatch,
  newScheduler,
  one,
  read,
  split,
  stepped,
  until,
} from '../../support/fixtures.js';
import { collect, range } from '../../support/pipelines.js';

const device = ExecPlace.device(0);
const [add, hold, step] = await Promise.all([compileAdd(), compileHold(), compileStep()]);
const placeOf = (_, { place }) => place;

/** More tasks than the places take at once. None ends before the latch opens. */
function overfill(workspace, places, latch, count = 100) {
  const counters = range(count).map(() => counter(workspace));
  for (const x of counters) workspace.on(places).launch(hold, one, latch.address, x.readWrite());
  return counters;
}

/** Only work that is on the place's streams is its load, and a place's first launch waits for the kernels to load. */
async function startAt(scheduler, place, submit) {
  await scheduler.on(place).launch(add, one, counter(scheduler).readWrite(), 1).done;
  submit();
  scheduler.stats();
}

const readAll = (counters) => Promise.all(counters.map(read));

describe('results are sequential', () => {
  test.each([
    ['', {}],
    ['in debug mode', { debug: true }],
  ])('with dependent tasks, among those of single places and the host %s', async (_, options) => {
    const places = await split([16, 'rest']);
    const scheduler = newScheduler(options);
    const cells = range(12).map(() => counter(scheduler));
    const expected = cells.map(() => 0);
    const executors = [places, places, places.toReversed(), [places[1], device], places[0]];
    for (const salt of range(600)) {
      const [to, from] = [(salt * 7) % 12, (salt * 7 + 1 + (salt % 11)) % 12];
      expected[to] = stepped(expected[to], expected[from], salt);
      if (salt % 50 === 49) {
        scheduler.on(host).run([cells[to].readWrite(), cells[from].read()], ([out, input]) => {
          out[0] = stepped(out[0], input[0], salt);
        });
      } else {
        scheduler
          .on(executors[salt % 5])
          .launch(step, one, cells[to].readWrite(), true, cells[from].read(), salt);
      }
    }
    expect(await readAll(cells)).toEqual(expected);
    expect(scheduler.stats().tasks).toBe(600);
  });

  test('under a memory limit', async () => {
    const places = await split([16, 'rest']);
    const scheduler = newScheduler({ memoryLimit: 3 * MIB });
    const chunks = range(30).map(() => mebibytes(scheduler, 1));
    for (const amount of [1, 2]) {
      for (const chunk of chunks) scheduler.on(places).launch(add, one, chunk.readWrite(), amount);
    }
    expect(await Promise.all(chunks.map(first))).toEqual(chunks.map(() => 3));
    expect(scheduler.stats().peakDeviceBytes).toBeLessThanOrEqual(3 * MIB);
  });

  test("in a pipeline's scopes", async () => {
    const places = await split([16, 'rest']);
    const results = newScheduler().pipeline(range(40), (item, scope) => {
      const x = scope.data(Int32Array.of(item));
      scope.on(places).launch(add, one, x.readWrite(), 100);
      return x;
    });
    expect((await collect(results)).map(([word]) => word - 100)).toEqual(range(40));
  });
});

describe('the choice', () => {
  test('is the largest place at first, where a body finds that place active', async () => {
    const places = await split([16, 'rest']);
    expect(await newScheduler().on(places).run([], placeOf).done).toBe(places[1]);
  });

  test('goes by measured times', async () => {
    const [small, large] = await split([16, 'rest']);
    const scheduler = newScheduler();
    const either = scheduler.on([small, large]);
    // A body's time on its stream includes the call itself.
    const slowIfLarge = (_, { place }) => {
      if (place === large) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
      return place;
    };
    expect(await either.run([], slowIfLarge).done).toBe(large);
    // With the large place busy, the small one gets its chance.
    const latch = newLatch();
    await startAt(scheduler, large, () => scheduler.on(large).launch(hold, one, latch.address, null));
    expect(await either.run([], slowIfLarge).done).toBe(small);
    latch.open();
    await scheduler.wait();
    expect(await either.run([], slowIfLarge).done).toBe(small);
    expect(await either.run([], placeOf).done).toBe(large);
  });

  test('avoids a place that has a backlog of its own', async () => {
    const [small, large] = await split([16, 'rest']);
    const scheduler = newScheduler();
    const latch = newLatch();
    await startAt(scheduler, large, () => overfill(scheduler, large, latch));
    expect(await scheduler.on([small, large]).run([], placeOf).done).toBe(small);
    latch.open();
  });

  test.runIf(ExecPlace.deviceCount() > 1)('follows large data to its device, with no copy', async () => {
    const devices = [device, ExecPlace.device(1)];
    const scheduler = newScheduler();
    for (const home of devices) {
      const x = mebibytes(scheduler, 8);
      await scheduler.on(home).launch(add, one, x.readWrite(), 1).done;
      expect(await scheduler.on(devices, { name: `${home}` }).run([x.read()], placeOf).done).toBe(home);
    }
    expect(scheduler.stats().copies).toBe(0);
    const elsewhere = counter(scheduler).read(DataPlace.device(0));
    expectThrow(
      () => scheduler.on(devices).run([elsewhere], placeOf),
      'INVALID_ARGUMENT',
      /not all of the places/,
    );
  });
});

describe('tasks that wait for a place', () => {
  test('take no memory, and are waited for', async () => {
    const places = await split([16, 'rest']);
    const scheduler = newScheduler();
    const latch = newLatch();
    const chunks = range(100).map(() => mebibytes(scheduler, 1));
    for (const chunk of chunks) scheduler.on(places).launch(hold, one, latch.address, chunk.readWrite());
    const all = scheduler.wait();
    await until(() => scheduler.stats().deviceBytes > 0);
    expect(await isPending(all)).toBe(true);
    expect(scheduler.stats().deviceBytes).toBeLessThanOrEqual(20 * MIB);
    latch.open();
    await all;
    expect(await Promise.all(chunks.map(first))).toEqual(chunks.map(() => 1));
  });

  test('can be aborted, and leave no load behind', async () => {
    const places = await split([16, 'rest']);
    const scheduler = newScheduler();
    const latch = newLatch();
    const controller = new AbortController();
    const scope = scheduler.scope({ signal: controller.signal });
    const last = overfill(scope, places, latch).at(-1).get();
    expect(await isPending(last)).toBe(true);
    controller.abort();
    await expectRejection(last, 'DEPENDENCY_FAILED', /aborted/);
    latch.open();
    await scope.close();
    expect(await scheduler.on(places).run([], placeOf).done).toBe(places[1]);
  });

  test('do not hold up those of a higher priority', async () => {
    const places = await split([16, 'rest']);
    const scheduler = newScheduler();
    const latch = newLatch();
    overfill(scheduler, places, latch);
    const body = vi.fn();
    scheduler.on(places, { priority: 1 }).run([], body);
    await until(() => body.mock.calls.length === 1);
    latch.open();
  });

  test('hold back ready() once they are many, and count towards queueLimit', async () => {
    const places = await split([16, 'rest']);
    const scheduler = newScheduler({ queueLimit: 1000 });
    const latch = newLatch();
    overfill(scheduler, places, latch);
    scheduler.stats();
    await scheduler.ready(places);
    overfill(scheduler, places, latch, 300);
    scheduler.stats();
    const calls = [scheduler.ready(places), scheduler.ready(places[0]), scheduler.ready()];
    expect(await Promise.all(calls.map(isPending))).toEqual([true, true, true]);
    await scheduler.ready(host);
    expectThrow(() => overfill(scheduler, places, latch, 700), 'QUEUE_FULL');
    latch.open();
    await Promise.all(calls);
  });

  test('let the callers of ready() in only as the line has room', async () => {
    const places = await split([16, 'rest']);
    const scheduler = newScheduler();
    const [earlier, later] = [newLatch(), newLatch()];
    overfill(scheduler, places, earlier, 300);
    scheduler.stats();
    let admitted = 0;
    const callers = range(2000).map(async () => {
      await scheduler.ready(places);
      admitted++;
      scheduler.on(places).launch(hold, one, later.address, null);
    });
    earlier.open();
    await until(() => admitted >= 256);
    expect(await isPending(Promise.all(callers))).toBe(true);
    expect(admitted).toBeLessThan(1000);
    later.open();
    await Promise.all(callers);
  });

  test.each([{}, { debug: true }])(
    'are not waited for by those that lack memory on loan: %o',
    async (options) => {
      const places = await split([16, 'rest']);
      const scheduler = newScheduler({ memoryLimit: 3 * MIB, ...options });
      // In debug mode a body is decided only after its work is over, and must still leave its place only once.
      for (const name of range(4)) await scheduler.on(places, { name: `${name}` }).run([], placeOf).done;
      const lent = mebibytes(scheduler, 2);
      scheduler.on(device).launch(add, one, lent.readWrite(), 1);
      using _loan = await scheduler.lend(lent.read(device.dataPlace));
      const tasks = range(60).map(() => {
        using x = mebibytes(scheduler, 2);
        return scheduler.on(places).launch(add, one, x.readWrite(), 1);
      });
      await Promise.all(tasks.map(({ done }) => expectRejection(done, 'OUT_OF_MEMORY')));
    },
  );

  test('take no room while they wait for work at a place that is not in the list', async () => {
    const [other, ...places] = await split([16, 16, 'rest']);
    const scheduler = newScheduler();
    const latch = newLatch();
    for (const place of places) await startAt(scheduler, place, () => {});
    const x = counter(scheduler);
    await startAt(scheduler, other, () =>
      scheduler.on(other).launch(hold, one, latch.address, x.readWrite()),
    );
    const outputs = range(100).map(() => counter(scheduler));
    for (const y of outputs) scheduler.on(places).launch(step, one, y.readWrite(), true, x.read(), 0);
    const unrelated = vi.fn();
    scheduler.on(places).run([], unrelated);
    await until(() => unrelated.mock.calls.length === 1);

    // They still hold back ready(), and let it go even if they are cancelled.
    const controller = new AbortController();
    for (const _ of range(300)) scheduler.on(places, { signal: controller.signal }).run([x.read()], placeOf);
    scheduler.stats();
    const ready = scheduler.ready(places);
    expect(await isPending(ready)).toBe(true);
    controller.abort();
    latch.open();
    await ready;
    expect(await readAll(outputs)).toEqual(outputs.map(() => stepped(0, 1, 0)));
  });

  test('still run if all their places close', async () => {
    const partition = await device.split([16, 'rest']);
    onTestFinished(() => partition.close());
    const scheduler = newScheduler();
    const either = scheduler.on(partition.places);
    const latch = newLatch();
    const counters = overfill(scheduler, partition.places, latch);
    const closing = partition.close();
    expect(await isPending(closing)).toBe(true);
    latch.open();
    await closing;
    expect(await readAll(counters)).toEqual(counters.map(() => 1));
    expectThrow(() => either.run([], placeOf), 'CLOSED', /16 SMs on device 0 or .*each is closed/);
    expectThrow(() => scheduler.on(partition.places), 'CLOSED');
    await expectRejection(scheduler.ready(partition.places), 'CLOSED');
  });
});

test('ready() and a submit need room at only one of the places', async () => {
  const places = await split([16, 'rest']);
  const scheduler = newScheduler({ queueLimit: 8, replay: 'off' });
  const latch = newLatch();
  overfill(scheduler, places[0], latch, 8);
  await scheduler.ready(places);
  overfill(scheduler, places, latch, 1);
  overfill(scheduler, places[1], latch, 4);
  const ready = scheduler.ready(places);
  expect(await isPending(ready)).toBe(true);
  latch.open();
  await ready;
});

test('a place that has closed is left out', async () => {
  const [small, large] = await split([16, 'rest']);
  const inner = await large.split([32]);
  const scheduler = newScheduler();
  const places = [inner.places[0], small];
  const either = scheduler.on(places);
  expect(await either.run([], placeOf).done).toBe(places[0]);
  await inner.close();
  await scheduler.ready(places);
  expect([await either.run([], placeOf).done, await scheduler.on(places).run([], placeOf).done]).toEqual([
    small,
    small,
  ]);
});

test('a failure names its task, follows the data, and gives the place back', async () => {
  const places = await split([16, 'rest']);
  const scheduler = newScheduler();
  const either = scheduler.on(places, { name: 'brittle' });
  for (const _ of range(20)) {
    const x = counter(scheduler);
    either.run([x.write()], () => {
      throw new Error('oops');
    });
    either.launch(add, one, x.readWrite(), 1);
    await expectRejection(x.get(), 'DEPENDENCY_FAILED', /'brittle'\) failed: oops/);
  }
  await scheduler.wait();
  expect(await either.run([], placeOf).done).toBe(places[1]);
});

test('bad input is refused, and changes nothing', async () => {
  const places = await split([16, 'rest']);
  const scheduler = newScheduler();
  const either = scheduler.on(places);
  const x = counter(scheduler);
  for (const [action, message] of [
    [() => scheduler.on([]), /places must be at least one place/],
    [() => scheduler.on([device, host]), /places\[1\] must be a GPU place/],
    [() => scheduler.on([places]), /places\[0\] must be a GPU place/],
    [() => scheduler.on([device, device]), /device 0 is there twice/],
    [() => scheduler.on(places, { nmae: 'x' }), /no option 'nmae'/],
    [() => either.launch(add, one, x.read(), 1), /Cannot launch/],
    [() => either.launch('add', one), /must be a Kernel/],
    [() => either.run([], async () => {}), /synchronous/],
  ])
    expectThrow(action, 'INVALID_ARGUMENT', message);
  expectThrow(
    () => either.run([counter(scheduler, { fill: undefined }).read()], placeOf),
    'UNINITIALIZED_DATA',
  );
  await expectRejection(scheduler.ready([]), 'INVALID_ARGUMENT', /at least one place/);
  const recording = async () => scheduler.record(() => either.launch(add, one, x.readWrite(), 1));
  await expectRejection(recording(), 'UNSUPPORTED', /Cannot record a choice among places/);
  expect([scheduler.stats().tasks, await read(x)]).toEqual([0, 0]);
});

test('in debug mode, tasks get their places while an earlier one runs', async () => {
  const places = await split([16, 'rest']);
  const scheduler = newScheduler({ debug: true });
  const tasks = range(32).map(() => scheduler.on(places).run([counter(scheduler).readWrite()], placeOf));
  expect(new Set(await Promise.all(tasks.map(({ done }) => done)))).toEqual(new Set(places));
});
