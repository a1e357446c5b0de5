import { ExecPlace } from 'execplace';
import { afterAll, describe, expect, test } from 'vitest';
import {
  counter,
  expectRejection,
  expectThrow,
  host,
  newGate,
  newScheduler,
  read,
} from '../../support/fixtures.js';
import { namesOf, tasksOf, traced } from '../../support/tracing.js';

const device = ExecPlace.device(0);
const partition = await device.split([16, 'rest']);
afterAll(() => partition.close());

describe.each([
  ['the host', host],
  ['a device', device],
  ['a partition', partition.places[0]],
  ['a choice of places', partition.places],
])('a copy at %s', (_, place) => {
  test('writes exactly its target, whatever the shapes', async () => {
    const scheduler = newScheduler();
    // Several chunks of a copy at the host, and a part of one.
    const length = 600_001;
    const values = Buffer.alloc(length, 'a pattern of 23 letters');
    const [from, to] = [
      scheduler.data(values),
      scheduler.data(Buffer.alloc(3 * length, 1), { shape: [3, length] }),
    ];
    scheduler.on(place).copy(from, to.rows(1, 2));
    scheduler.on(place).copy(from.rows(0, 0), to.rows(0, 0));
    // Otherwise the other rows could be read before the copy has run.
    await scheduler.wait();
    const guard = Buffer.alloc(length, 1);
    expect(Buffer.concat([guard, values, guard]).equals(await to.get())).toBe(true);
  });

  test('is a task: it is counted, traced and named', async () => {
    const scheduler = newScheduler();
    const x = scheduler.data(Int32Array.of(1, 2, 3));
    const trace = await traced(scheduler, async () => {
      scheduler.on(place).copy(x.rows(0, 1), x.rows(1, 2));
      await scheduler.on(place, { name: 'append' }).copy(x.rows(1, 2), x.rows(2, 3)).done;
    });
    expect([namesOf(tasksOf(trace)), trace.toGraphology().size]).toEqual([['copy', 'append'], 1]);
    expect([await x.get(), scheduler.stats().tasks]).toEqual([Int32Array.of(1, 1, 1), 2]);
  });

  test('can be aborted, and passes poison on', async () => {
    const scheduler = newScheduler();
    const [x, y, z] = [1, 2, 3].map((fill) => counter(scheduler, { fill }));
    const [gate, controller] = [newGate(), new AbortController()];
    scheduler.on(host).run([x.readWrite()], () => gate.opened);
    const { done } = scheduler.on(place, { signal: controller.signal }).copy(x, y);
    scheduler.on(place).copy(y, z);
    controller.abort();
    await expectRejection(done, 'ABORTED', /Task #2 \('copy'\)/);
    gate.open();
    await expectRejection(z.get(), 'DEPENDENCY_FAILED');
    scheduler.on(place).copy(x, z);
    expect(await read(z)).toBe(1);
  });

  test('refuses bad arguments, and changes nothing', async () => {
    const scheduler = newScheduler();
    const x = scheduler.data(Int32Array.of(1, 2, 3, 4));
    const unwritten = counter(scheduler, { shape: [4], fill: undefined });
    const misuses = [
      [x.read(), unwritten, /copy's source must be data or a view/],
      [x, scheduler.token(), /copy's target must be data or a view/],
      [x, scheduler.data(new Float32Array(4)), /dtypes differ/],
      [x.rows(0, 3), unwritten, /numbers of elements differ/],
      [x, x, /overlap/],
      [x.rows(1, 3), x.reshape([2, 2]).rows(1, 2), /overlap/],
      [x, newScheduler().data(new Int32Array(4)), /another scheduler/],
    ];
    for (const [from, to, message] of misuses)
      expectThrow(() => scheduler.on(place).copy(from, to), 'INVALID_ARGUMENT', message);
    expectThrow(() => scheduler.on(place).copy(unwritten, x), 'UNINITIALIZED_DATA');
    expect([await x.get(), scheduler.stats().tasks]).toEqual([Int32Array.of(1, 2, 3, 4), 0]);
  });
});

test('a recorded copy is a node that reads its source at each launch, and one at the host is refused', async () => {
  const scheduler = newScheduler();
  const [x, y] = [counter(scheduler), counter(scheduler)];
  const graph = await scheduler.record(() => scheduler.on(device).copy(x, y));
  expect(graph.toGraphology().mapNodes((_, node) => node)).toEqual([
    { kind: 'copy', name: 'copy', place: device },
  ]);
  for (const value of [4, 5]) {
    x.set(Int32Array.of(value));
    graph.launch();
    expect(await read(y)).toBe(value);
  }
  await expectRejection(
    scheduler.record(() => scheduler.on(host).copy(x, y)),
    'UNSUPPORTED',
    /host place/,
  );
});
