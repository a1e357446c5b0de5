import { setImmediate } from 'node:timers/promises';
import { ExecPlace, Kernel } from 'execplace';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  compileAdd,
  compileHold,
  compileStep,
  counter,
  expectRejection,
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
import { countCallsDuring, expectLinear } from '../../support/growth.js';

const device = ExecPlace.device(0);
const [add, hold] = [await compileAdd(), await compileHold()];

const addTo = (scheduler, tile, amount) =>
  scheduler.on(device).launch(add, { grid: 1, block: tile.shape[0] }, tile.readWrite(), amount);
const piecesOf = (x) => x.logical.pieces.length;

/** Adds `row + 1` to each of these rows, through a new tile. Gives the tiles. */
async function append(scheduler, x, first, end) {
  const tiles = [];
  for (let row = first; row < end; row++) {
    tiles.push(x.rows(row, row + 1));
    await addTo(scheduler, tiles.at(-1), row + 1).done;
  }
  return tiles;
}

test.each([
  ['a GPU', device],
  ['the host', host],
])('a step at %s that appends a row and reads all so far does not grow with them', async (_, place) => {
  await expectLinear(100, async (count) => {
    const scheduler = newScheduler();
    const x = scheduler.data({ dtype: 'int32', shape: [count] });
    for (let row = 0; row < count; row++) {
      const [earlier, next] = x.tiles([row, 1, count - row - 1]);
      await scheduler.on(place).run([earlier.read(), next.write()], () => {}).done;
    }
  });
});

test.each([
  [10_000, 'copy', (gpu, cache, row, at) => gpu.copy(row, cache.rows(at, at + 1))],
  [2500, 'set', (_, cache, __, at) => cache.set(Int32Array.of(at, 0), { offset: 2 * at })],
])(
  'the last of %i appends by %s, which each read all rows so far, cost what the first did',
  async (count, _, put) => {
    const [COUNTED, BATCH] = [400, 20];
    const next = await Kernel.compile({
      name: 'next',
      params: ['const int32*', 'int32', 'int32*'],
      source:
        'extern "C" __global__ void next(const int* rows, int last, int* row) { *row = rows[2 * last] + 1; }',
    });
    onTestFinished(() => next.close());
    await next.prepare(device);
    const scheduler = newScheduler();
    const gpu = scheduler.on(device);
    const [cache, row] = [
      scheduler.data({ dtype: 'int32', shape: [count, 2] }),
      counter(scheduler, { shape: [2] }),
    ];
    const steps = async (first, end) => {
      for (let at = first; at < end; at++) {
        put(gpu, cache, row, at);
        gpu.launch(next, one, cache.rows(0, at + 1).read(), at, row.readWrite());
        if ((at + 1) % BATCH === 0) await scheduler.wait();
      }
    };
    const atStart = await countCallsDuring(() => steps(0, COUNTED));
    await steps(COUNTED, count - COUNTED);
    const atEnd = await countCallsDuring(() => steps(count - COUNTED, count));
    expect(atEnd / atStart).toBeGreaterThan(0.5);
    expect(atEnd / atStart).toBeLessThan(1.5);
    expect(await cache.get()).toEqual(Int32Array.from({ length: 2 * count }, (_, i) => (i % 2 ? 0 : i / 2)));
  },
);

test('a small set behind a kernel that reads its row blocks no later task, and needs no host copy of the whole', async () => {
  const step = await compileStep();
  const scheduler = newScheduler();
  const [gpu, latch] = [scheduler.on(device), newLatch()];
  const [cache, seen] = [mebibytes(scheduler, 8), [counter(scheduler), counter(scheduler)]];
  await gpu.launch(step, one, seen[0].write(), false, cache.read(), 0).done;
  gpu.launch(hold, one, latch.address, seen[0].readWrite());
  gpu.launch(step, one, seen[0].write(), false, cache.read(), 1);
  cache.set(Int32Array.of(5), { offset: 0 });
  let isPlanned = false;
  gpu.run([cache.read()], () => {
    isPlanned = true;
  });
  gpu.launch(step, one, seen[1].write(), false, cache.read(), 1);
  await vi.waitUntil(() => isPlanned, 10_000);
  expect(scheduler.stats().hostBytes).toBeLessThan(8 * MIB);
  latch.open();
  expect(await Promise.all(seen.map(read))).toEqual([1, 6]);
});

test('small sets that go straight to the device count among the copies that ready() waits for', async () => {
  const scheduler = newScheduler();
  const [gpu, latch] = [scheduler.on(device), newLatch()];
  const [x, values] = [mebibytes(scheduler, 1), new Int32Array(MIB / 8)];
  await gpu.launch(add, one, x.readWrite(), 1).done;
  gpu.launch(hold, one, latch.address, x.readWrite());
  const setTimes = async (count) => {
    for (let i = 0; i < count; i++) x.set(values, { offset: 0 });
    await setImmediate();
  };
  await setTimes(511);
  await scheduler.ready(device);
  await setTimes(1);
  const ready = scheduler.ready(device);
  expect(await isPending(ready)).toBe(true);
  latch.open();
  await ready;
});

test('a tile whose piece has been merged is still ordered and written by itself', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [40] });
  const tiles = await append(scheduler, x, 0, 40);
  expect(piecesOf(x)).toBeLessThan(20);
  const gate = newGate();
  scheduler.on(host).run([tiles[3].write()], ([values]) => gate.opened.then(() => values.fill(-1)));
  await addTo(scheduler, tiles[4], 100).done;
  tiles[6].set(Int32Array.of(-2));
  gate.open();
  expect([...(await x.get({ length: 8 }))]).toEqual([1, 2, 3, -1, 105, 6, -2, 8]);
});

test('a merge keeps apart the rows that are poisoned or unwritten', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data({ dtype: 'int32', shape: [40] });
  x.rows(4, 40).set(new Int32Array(36));
  x.rows(0, 2).set(new Int32Array(2));
  const failing = scheduler.on(host).run([x.rows(1, 2).write()], () => Promise.reject(new Error('broken')));
  await expectRejection(failing.done, 'TASK_FAILED');
  const failed = scheduler.on(host).run([x.rows(1, 2).read(), x.rows(3, 4).write()], () => {});
  await expectRejection(failed.done, 'DEPENDENCY_FAILED');
  await append(scheduler, x, 4, 40);
  expect([...(await x.rows(0, 1).get())]).toEqual([0]);
  for (const row of [1, 3]) await expectRejection(x.rows(row, row + 1).get(), 'DEPENDENCY_FAILED');
  expectThrow(() => scheduler.on(host).run([x.rows(2, 3).read()], () => {}), 'UNINITIALIZED_DATA');
});

test('a write to merged rows waits for GPU work that was reading one of them', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [20] });
  const tiles = await append(scheduler, x, 0, 15);
  const [latch, held] = [newLatch(), counter(scheduler)];
  scheduler.on(device).launch(hold, one, latch.address, held.readWrite());
  const reader = scheduler.on(device).run([held.read(), tiles[5].read()], () => {});
  expect(await isPending(reader.done)).toBe(true);
  for (const row of [16, 17]) x.rows(row, row + 1);
  expect(piecesOf(x)).toBeLessThan(10);
  const { done } = scheduler.on(host).run([tiles[5].readWrite()], () => {});
  expect(await isPending(done)).toBe(true);
  latch.open();
  await done;
});

const SIZE = 96;
const range = fc.tuple(fc.nat(SIZE - 1), fc.integer({ min: 1, max: 12 }));
const KINDS = ['kernel', 'kernel', 'host', 'set', 'get', 'wait', 'wait', 'yield', 'record', 'replay'];
const step = fc.record({ kind: fc.constantFrom(...KINDS), range, reuse: fc.option(fc.nat(), { freq: 2 }) });

test('random programs that keep making tiles, and use old ones again, give the sequential result', async () => {
  const programs = fc.array(step, { minLength: 150, maxLength: 200 });
  const property = fc.asyncProperty(programs, async (steps) => {
    const scheduler = newScheduler();
    const [x, model] = [counter(scheduler, { shape: [SIZE] }), new Int32Array(SIZE)];
    const [views, graphs, checks] = [[], [], []];
    const bump = (values, amount) => values.set(values.map((value) => value + amount));
    for (const [index, { kind, range, reuse }] of steps.entries()) {
      const [first, end] = [range[0], Math.min(SIZE, range[0] + range[1])];
      if (reuse === null || views.length === 0) views.push([x.rows(first, end), model.subarray(first, end)]);
      const [tile, expected] = views.at(reuse === null ? -1 : reuse % views.length);
      const [other, otherExpected] = views[index % views.length];
      const act = {
        kernel: () => [addTo(scheduler, tile, index), bump(expected, index)],
        host: () => [scheduler.on(host).run([tile.readWrite()], ([v]) => bump(v, 1)), bump(expected, 1)],
        set: () => tile.set(expected.fill(index)),
        get: () => checks.push([tile.get(), expected.slice()]),
        wait: () => scheduler.wait(),
        yield: () => setImmediate(),
        async record() {
          const graph = await scheduler.record(() => [addTo(scheduler, tile, 2), addTo(scheduler, other, 3)]);
          graphs.push(() => [graph.launch(), bump(expected, 2), bump(otherExpected, 3)]);
        },
        replay: () => graphs[index % graphs.length]?.(),
      };
      const result = act[kind]();
      if (result instanceof Promise && kind !== 'get') await result;
    }
    for (const [got, expected] of checks) expect(await got).toEqual(expected);
    expect(await x.get()).toEqual(model);
    await scheduler.close();
  });
  await fc.assert(property, { numRuns: 15, endOnFailure: true });
});

test('a task may write the whole together with a tile whose piece has been merged', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [20] });
  const tiles = await append(scheduler, x, 0, 20);
  scheduler.on(host).run([x.write(), tiles[5].write()], ([values]) => void values.fill(-1));
  expect(await x.get()).toEqual(new Int32Array(20).fill(-1));
});

test('a recording orders the whole before a tile whose piece has been merged', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [20] });
  const tiles = await append(scheduler, x, 0, 20);
  const graph = await scheduler.record(() => {
    x.set(new Int32Array(20).fill(1));
    addTo(scheduler, tiles[5], 10);
  });
  graph.launch();
  expect([...(await x.get({ offset: 4, length: 3 }))]).toEqual([1, 11, 1]);
});
