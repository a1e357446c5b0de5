import { ExecPlace } from 'execplace';
import { afterAll, expect, test } from 'vitest';
import { startTrace } from '../../../src/tools/trace/index.js';
import { cu } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newLatch,
  newScheduler,
  one,
  openGpuPlaces,
  read,
  replayedBy,
  untilReplayed,
} from '../../support/fixtures.js';
import { expectInOrder, namesOf, tasksOf, traced } from '../../support/tracing.js';

const device = ExecPlace.device(0);
const { places, close } = await openGpuPlaces();
const [small, large] = [places['a small partition'], places['a large partition']];
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);
afterAll(close);

test.each(Object.keys(places))(
  'at %s, copies, launches, bodies and host tasks have spans in order',
  async (kind) => {
    const place = places[kind];
    const scheduler = newScheduler();
    const x = scheduler.data(Int32Array.of(1));
    const trace = await traced(scheduler, () => {
      scheduler.on(place).launch(add, one, x.readWrite(), 1);
      scheduler.on(place, { name: 'reset' }).run([x.readWrite()], ([{ pointer }], { stream }) => {
        cu.setAsync(pointer, 7, 1, stream);
      });
      scheduler.on(host).run([x.read()], function inspect() {});
    });

    const onStream = { place, stream: expect.any(Number) };
    const copy = { kind: 'copy', task: undefined, bytes: 4, ...onStream };
    expect(trace.spans).toMatchObject([
      { ...copy, name: 'upload of data #1 (int32[1])' },
      { kind: 'task', name: 'add', task: 1, ...onStream },
      { kind: 'task', name: 'reset', task: 2, ...onStream },
      { ...copy, name: 'download of data #1 (int32[1])' },
      { kind: 'task', name: 'inspect', task: 3, place: host, stream: undefined },
    ]);
    expectInOrder([
      { startMs: 0, endMs: 0 },
      ...trace.spans,
      { startMs: trace.durationMs, endMs: trace.durationMs },
    ]);
    expect(trace).toMatchObject({ truncated: false, untimed: 0 });
    expect(await read(x)).toBe(7);
  },
);

test('a chain keeps its order across partitions, with more tasks than a stream times at once', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const trace = await traced(scheduler, () => {
    for (let i = 0; i < 600; i++)
      scheduler.on(i < 300 || i % 2 ? small : large).launch(add, one, x.readWrite(), 1);
  });
  expect(trace.spans[0].name).toBe('fill of data #1 (int32[1])');
  expect(tasksOf(trace).map(({ task }) => task)).toEqual(Array.from({ length: 600 }, (_, i) => i + 1));
  expectInOrder(trace.spans);
  expect(await read(x)).toBe(600);
});

test("a span covers a kernel's run, and not the wait for its input", async () => {
  const scheduler = newScheduler();
  const latch = newLatch();
  const x = counter(scheduler);
  await Promise.all([small, large].flatMap((place) => [add.prepare(place), hold.prepare(place)]));
  const tracing = startTrace(scheduler);
  scheduler.on(small).launch(hold, one, latch.address, x.readWrite());
  scheduler.on(large).launch(add, one, x.readWrite(), 1);
  const gate = newGate();
  scheduler.on(host, { name: 'opener' }).run([], () => gate.opened.then(latch.open));
  const stopped = tracing.stop();
  expect(await isPending(stopped)).toBe(true);
  gate.open();

  const [held, waiting, opener] = tasksOf(await stopped).toSorted((a, b) => a.task - b.task);
  expect(held.endMs).toBeGreaterThan(opener.startMs);
  expectInOrder([held, waiting]);
});

test('GPU and host times stay on one clock after pauses that renew its anchor', async () => {
  const scheduler = newScheduler();
  const token = scheduler.token();
  const pause = () => new Promise((resolve) => setTimeout(resolve, 550));
  const trace = await traced(scheduler, () => {
    for (const place of [small, large, small]) {
      scheduler.on(place).run([token.readWrite()], () => {});
      scheduler.on(host).run([token.readWrite()], pause);
    }
  });
  expect(trace.spans.map(({ task }) => task)).toEqual([1, 2, 3, 4, 5, 6]);
  expectInOrder(trace.spans);
});

test('a trace goes on when a place closes, and outlasts its places and its scheduler', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const tracing = startTrace(scheduler);
  const partition = await small.split([8]);
  const [passing] = partition.places;
  await scheduler.on(passing).launch(add, one, x.readWrite(), 1).done;
  await scheduler.on(device).launch(add, one, x.readWrite(), 1).done;
  await partition.close();
  scheduler.on(device).launch(add, one, x.readWrite(), 1);
  await scheduler.close();

  const trace = await tracing.stop();
  expect(tasksOf(trace).map(({ place }) => place)).toEqual([passing, device, device]);
  expect(trace.toDot()).toContain('#1 at the green context of 8 SMs on device 0');
});

test('only the tasks submitted between the start and the stop count, and later ones do not delay it', async () => {
  const scheduler = newScheduler();
  const [before, after] = [newGate(), newGate()];
  const token = scheduler.token();
  scheduler.on(host).run([token.readWrite()], () => before.opened);
  scheduler.on(device, { name: 'early' }).run([token.readWrite()], () => {});
  const tracing = startTrace(scheduler);
  scheduler.on(device, { name: 'traced' }).run([token.readWrite()], () => {});
  const stopped = tracing.stop();
  scheduler.on(device, { name: 'late' }).run([], () => {});
  scheduler.on(host).run([], () => after.opened);
  before.open();

  expect(namesOf((await stopped).spans)).toEqual(['traced']);
  expect(await tracing.stop()).toBe(await stopped);
});

test('automatic replay pauses during a trace, and goes on after it', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const round = () => {
    for (let i = 0; i < 16; i++) scheduler.on(small).launch(add, one, x.readWrite(), 1);
  };
  await untilReplayed(scheduler, 16, round);
  const tracing = startTrace(scheduler);
  expect(await replayedBy(scheduler, round)).toBe(0);
  expect((await tracing.stop()).spans).toHaveLength(16);
  await untilReplayed(scheduler, 16, round);
});

test("a recorded graph's launch is one span, which keeps all its places busy", async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const graph = await scheduler.record(() => {
    for (const place of [small, large]) scheduler.on(place).launch(add, one, x.readWrite(), 1);
  });
  const trace = await traced(scheduler, () => [graph.launch(), graph.launch()]);
  const launches = tasksOf(trace);
  expect(launches).toMatchObject(
    [1, 3].map((task) => ({ kind: 'graph', name: 'recorded graph', task, place: small })),
  );
  expectInOrder(launches);
  const time = launches.reduce((sum, { startMs, endMs }) => sum + endMs - startMs, 0);
  expect(trace.places.map(({ place }) => place)).toEqual([small, large]);
  for (const { busyMs } of trace.places) expect(busyMs).toBeCloseTo(time, 6);
  expect(trace.toGraphology().size).toBe(1);
});

test('tasks in scopes and under the debug option are traced too', async () => {
  const scheduler = newScheduler({ debug: true });
  const scope = scheduler.scope();
  const x = counter(scope);
  const trace = await traced(scheduler, () => {
    scope.on(small).launch(add, one, x.readWrite(), 1);
    scope.on(large).run([x.read()], () => {});
    scope.on(large, { name: 'empty' }).launch(add, { grid: 0, block: 1 }, x.readWrite(), 1);
  });
  expect(namesOf(tasksOf(trace))).toEqual(['add', 'anonymous', 'empty']);
});

test('a body that throws has a span, a skipped task has none, and the failure is left for wait()', async () => {
  const scheduler = newScheduler();
  const trace = await traced(scheduler, () => {
    for (const place of [device, host]) {
      const token = scheduler.token();
      scheduler.on(place).run([token.write()], function failing() {
        throw new Error('no luck');
      });
      scheduler.on(device).run([token.read()], function skipped() {});
    }
  });
  expect(namesOf(trace.spans)).toEqual(['failing', 'failing']);
  await expectRejection(scheduler.wait(), 'TASK_FAILED', /no luck/);
});

test.each([
  [5, false],
  [4, true],
])('with maxSpans %i, a trace of five says whether it was cut', async (maxSpans, truncated) => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const submit = () => {
    for (let i = 0; i < 4; i++) scheduler.on(device).launch(add, one, x.readWrite(), 1);
  };
  const trace = await traced(scheduler, submit, { maxSpans });
  expect([trace.spans.length, trace.truncated]).toEqual([maxSpans, truncated]);
  expect(JSON.parse(trace.toPerfetto()).otherData.truncated).toBe(truncated);
  expect(trace.toDot().includes('maxSpans')).toBe(truncated);
  expect(await read(x)).toBe(4);
});

test('a scheduler has one trace at a time', async () => {
  const scheduler = newScheduler();
  const tracing = startTrace(scheduler);
  expectThrow(() => startTrace(scheduler), 'BUSY', /already being traced/);
  await startTrace(newScheduler()).stop();
  await tracing.stop();

  const next = startTrace(scheduler);
  await tracing.stop();
  scheduler.on(host).run([], () => {});
  expect((await next.stop()).spans).toHaveLength(1);
});

test('a host body cannot await the stop, which would wait for it', async () => {
  const scheduler = newScheduler();
  const tracing = startTrace(scheduler);
  await expectRejection(
    scheduler.on(host).run([], () => tracing.stop()).done,
    'TASK_FAILED',
    /a trace's stop\(\)/,
  );
  expect((await tracing.stop()).spans).toHaveLength(1);
});

test('bad input is refused, and starts no trace', async () => {
  const scheduler = newScheduler();
  const refuse = (message, ...values) =>
    expectThrow(() => startTrace(...values), 'INVALID_ARGUMENT', message);
  refuse(/must be a Scheduler/, undefined);
  refuse(/must be a Scheduler/, scheduler.scope());
  refuse(/must be an object/, scheduler, null);
  refuse(/no option 'nvxt'/, scheduler, { nvxt: true });
  refuse(/nvtx must be true or false/, scheduler, { nvtx: 1 });
  refuse(/maxSpans must be an integer of at least 1/, scheduler, { maxSpans: Infinity });
  await startTrace(scheduler).stop();
  await scheduler.close();
  expectThrow(() => startTrace(scheduler), 'CLOSED');
});
