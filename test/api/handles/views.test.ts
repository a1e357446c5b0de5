// `rows`, `reshape` and a partial `set`. What they share with tiles is in tiles.test.ts.
import { DataPlace, ExecPlace } from 'execplace';
import { expect, test } from 'vitest';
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
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, hold] = [await compileAdd(), await compileHold()];

const numbered = (workspace, shape) =>
  workspace.data(
    Int32Array.from({ length: shape.reduce((a, b) => a * b, 1) }, (_, i) => i),
    { shape },
  );
const contents = async (view) => [...(await view.get())];

test('a view is named by the rows or the elements that it covers', async () => {
  const x = numbered(newScheduler(), [4, 3]);
  const views = [
    [x.rows(1, 3).rows(1, 2), [6, 7, 8], 'rows [2, 3) of #'],
    [x.rows(4, 4), [], 'rows [4, 4) of #'],
    [x.reshape([12]).rows(2, 5), [2, 3, 4], 'elements [2, 5) of #'],
    [x.reshape([3, 2, 2]).rows(1, 2), [4, 5, 6, 7], 'elements [4, 8) of # as [1, 2, 2]'],
    [x.reshape([12]).rows(7, 8).reshape([]), [7], 'elements [7, 8) of # as []'],
  ];
  for (const [view, values, name] of views)
    expect([await contents(view), `${view}`]).toEqual([values, name.replace('#', `${x}`)]);
});

test('data with no axis or no elements has views too', async () => {
  const scheduler = newScheduler();
  const scalar = counter(scheduler, { shape: [] });
  scalar.reshape([1, 1]).rows(0, 1).set(Int32Array.of(5));
  expect(await contents(scalar)).toEqual([5]);
  const empty = counter(scheduler, { shape: [4, 0] })
    .reshape([3, 0, 2])
    .rows(1, 3);
  expect([empty.shape, await contents(empty)]).toEqual([[2, 0, 2], []]);
});

test("a body and a loan get the view's shape over the data's own memory", async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [4, 3] });
  const view = x.reshape([3, 2, 2]).rows(1, 3);
  const [whole, part] = await scheduler.on(device).run([x.read(), view.read()], (given) => given).done;
  const expected = { pointer: whole.pointer + 16n, shape: [2, 2, 2], strides: [4, 2, 1], byteLength: 32 };
  using loan = await scheduler.lend(view.read());
  expect([part, { ...loan }]).toMatchObject([expected, expected]);
  expect(scheduler.stats().copies).toBe(0);
});

test("a loop and a grid index a view by the view's shape", async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [2, 5] });
  const view = x.reshape([5, 2]).rows(1, 4);
  const gpus = ExecPlace.deviceCount() > 1 ? [device, ExecPlace.device(1)] : [device];
  scheduler.grid(gpus).parallelFor(view.shape, { v: view.write() }, 'v(i, j) = 10 * (i + 1) + j;');
  expect(await contents(x)).toEqual([0, 0, 10, 11, 20, 21, 30, 31, 0, 0]);
});

test('views of different shapes wait for each other, and fail, only where their bytes overlap', async () => {
  const scheduler = newScheduler();
  const x = numbered(scheduler, [2, 6]);
  const [triples, quads] = [x.reshape([4, 3]), x.reshape([3, 4])];
  const [held, overlapping, apart] = [triples.rows(1, 2), quads.rows(1, 2), quads.rows(2, 3)];
  const gate = newGate();
  const failing = scheduler
    .on(host)
    .run([held.write()], () => gate.opened.then(() => Promise.reject('torn')));
  const blocked = overlapping.get();
  scheduler.on(device).launch(add, { grid: 1, block: 4 }, apart.readWrite(), 10);
  expect(await contents(x.rows(1, 2))).toEqual([6, 7, 18, 19, 20, 21]);
  expect(await isPending(blocked)).toBe(true);
  gate.open();
  await expectRejection(failing.done, 'TASK_FAILED');
  await expectRejection(blocked, 'DEPENDENCY_FAILED');
  expect(await contents(triples.rows(0, 1))).toEqual([0, 1, 2]);
  x.set(Int32Array.of(-3, -4, -5), { offset: 3 });
  expect(await contents(overlapping)).toEqual([-4, -5, 6, 7]);
});

test('a partial set moves only its own bytes, and the rest stays unwritten', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [100, 4], fill: undefined });
  x.rows(2, 4).set(Int32Array.of(7, 8), { offset: 3 });
  x.set(new Int32Array(0), { offset: 400 });
  const written = x.reshape([400]).rows(11, 13);
  await scheduler.on(device).launch(add, { grid: 1, block: 2 }, written.readWrite(), 1).done;
  expect(scheduler.stats().bytesCopied).toBe(8);
  expect(await contents(written)).toEqual([8, 9]);
  await expectRejection(x.rows(2, 3).get(), 'UNINITIALIZED_DATA', /elements \[8, 11\) of data #1/);
});

test('a set of reshaped data waits for no earlier task', async () => {
  const scheduler = newScheduler();
  const [x, latch] = [counter(scheduler, { shape: [2] }), newLatch()];
  scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
  x.reshape([1, 2]).set(Int32Array.of(3, 4), { offset: 0 });
  expect(await contents(x)).toEqual([3, 4]);
  latch.open();
});

test("a view ends with its data's scope", async () => {
  const scope = newScheduler().scope();
  const x = numbered(scope, [2, 2]);
  const view = x.reshape([4]).rows(1, 2);
  expectThrow(() => view.close(), 'INVALID_ARGUMENT', /a view owns nothing/);
  await scope.close();
  await expectRejection(view.get(), 'CLOSED');
  for (const use of [
    () => x.rows(0, 1),
    () => view.reshape([]),
    () => x.set(Int32Array.of(1), { offset: 1 }),
  ])
    expectThrow(use, 'CLOSED');
});

test('misuse throws, and changes nothing', async () => {
  const scheduler = newScheduler();
  const x = numbered(scheduler, [2, 3]);
  const pair = Int32Array.of(9, 9);
  const overlapping = [x.rows(0, 1).write(), x.reshape([3, 2]).rows(1, 2).read(DataPlace.host())];
  const misuses = [
    [() => x.rows(-1, 1), /start of the rows of data #1.*from 0 to 2, but got -1/],
    [() => x.rows(0.5, 1), /start of the rows/],
    [() => x.rows(2, 1), /end of the rows.*from 2 to 2, but got 1/],
    [() => x.rows(0, 3), /end of the rows/],
    [() => x.rows(0), /end of the rows/],
    [() => counter(scheduler, { shape: [] }).rows(0, 1), /no axis/],
    [() => x.reshape([4]), /new shape of data #1.*its 6 elements/],
    [() => x.reshape([-1, 2]), /integers of at least 0/],
    [() => x.reshape(6), /must be an array/],
    [() => x.set(pair), /must be Int32Array\(6\)/],
    [() => x.set(pair, { offset: 5 }), /at offset 5 must be Int32Array\(at most 1\)/],
    [() => x.set(pair, { offset: -1 }), /offset into data #1/],
    [() => x.set(Float32Array.of(1), { offset: 0 }), /must be Int32Array/],
    [() => x.set(pair, 2), /options of set must be an object/],
    [() => x.set(pair, { start: 2 }), /no option 'start'/],
    [() => scheduler.on(device).run(overlapping, () => {}), /also uses it in/],
  ];
  for (const [misuse, message] of misuses) expectThrow(misuse, 'INVALID_ARGUMENT', message);
  expect(await contents(x)).toEqual([0, 1, 2, 3, 4, 5]);
});
