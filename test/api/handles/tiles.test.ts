import { DataPlace, ExecPlace } from 'execplace';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cu } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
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
  split,
} from '../../support/fixtures.js';
import { traced } from '../../support/tracing.js';

const device = ExecPlace.device(0);
const [add, hold] = [await compileAdd(), await compileHold()];

const addTo = (executor, tile, amount) =>
  executor.launch(add, { grid: 1, block: tile.shape.reduce((a, b) => a * b) }, tile.readWrite(), amount);
const contents = async (tile, options) => [...(await tile.get(options))];

test('tiles are runs of rows, and have tiles of their own', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data(
    Int32Array.from({ length: 14 }, (_, i) => i),
    { shape: [7, 2] },
  );
  const shapesOf = (tiles) => tiles.map(({ shape }) => shape.join('×')).join(' ');
  expect(shapesOf(x.tiles(3))).toBe('3×2 2×2 2×2');
  expect(shapesOf(x.tiles(9))).toMatch(/^(1×2 ){7}0×2 0×2$/);
  const [, empty, rest] = x.tiles([2, 0, 5]);
  const [, inner] = rest.tiles([1, 3, 1]);
  expect(`${inner}`).toBe('rows [3, 6) of data #1 (int32[7, 2])');
  expect(await contents(inner)).toEqual([6, 7, 8, 9, 10, 11]);
  expect(await contents(inner, { offset: 1, length: 4, into: new Int32Array(4) })).toEqual([7, 8, 9, 10]);
  expect(await contents(empty)).toEqual([]);
  expect(shapesOf(counter(scheduler, { shape: [0, 2] }).tiles(2))).toBe('0×2 0×2');
});

test('on one device, tiles and the whole share memory, and nothing is copied', async () => {
  const places = await split([16, 'rest']);
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [4, 2] });
  const tiles = x.tiles(2);
  for (const [index, place] of places.entries()) addTo(scheduler.on(place), tiles[index], index + 1);
  addTo(scheduler.on(device), x, 10);
  addTo(scheduler.on(places[0]), x.tiles([1, 2, 1])[1], 100);
  const views = await scheduler.on(device).run([x.read(), tiles[1].read()], (given) => given).done;
  expect(views[1]).toEqual({ ...views[0], pointer: views[0].pointer + 16n, shape: [2, 2], byteLength: 16 });
  expect(scheduler.stats().copies).toBe(0);
  expect(await contents(x)).toEqual([11, 11, 111, 111, 112, 112, 12, 12]);
});

test('a tile that is held up delays neither the tasks nor the gets of another, and the whole waits for both', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data(Int32Array.of(0, 0, 0));
  const [onGpu, onHost, free] = x.tiles(3);
  const [latch, gate] = [newLatch(), newGate()];
  addTo(scheduler.on(device), x, 1);
  await scheduler.wait();
  await new Promise((started) => {
    scheduler.on(host).run([onHost.readWrite()], ([values]) => {
      started(values.fill(5));
      return gate.opened;
    });
  });
  scheduler.on(device).launch(hold, one, latch.address, onGpu.readWrite());
  const held = onGpu.get();
  addTo(scheduler.on(device), free, 7);
  scheduler.on(host).run([free.readWrite()], ([values]) => values[0]++);
  expect(await contents(free)).toEqual([9]);

  const whole = scheduler.on(host).run([x.read()], ([values]) => [...values]).done;
  gate.open();
  expect(await isPending(Promise.race([whole, held]))).toBe(true);
  latch.open();
  expect(await whole).toEqual([2, 5, 9]);
});

test('only the tile that a task needs is moved', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data(new Int32Array(400));
  const [, second] = x.tiles(4);
  addTo(scheduler.on(device), second, 1);
  expect((await x.get()).reduce((a, b) => a + b)).toBe(100);
  expect(scheduler.stats()).toMatchObject({ copies: 2, bytesCopied: 800 });
});

test.each([
  ['uint8', device],
  ['uint16', device],
  ['uint8', host],
])("the fill of a tile of %s stops at its neighbours' bytes (%#)", async (dtype, place) => {
  const scheduler = newScheduler();
  const x = scheduler.data({ dtype, shape: [9], fill: 3 });
  const [first, middle, last] = x.tiles([1, 5, 3]);
  for (const tile of [first, last]) {
    tile.set(new (dtype === 'uint8' ? Uint8Array : Uint16Array)(tile.shape[0]).fill(8));
    scheduler.on(place).run([tile.readWrite()], () => {});
  }
  await scheduler.wait();
  scheduler.on(place).run([middle.readWrite()], () => {});
  expect(await contents(x)).toEqual([8, 3, 3, 3, 3, 3, 8, 8, 8]);
});

test('what is unwritten, and what has failed, is known tile by tile', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [2], fill: undefined });
  const [first, second] = x.tiles(2);
  first.set(Int32Array.of(1));
  expectThrow(() => addTo(scheduler.on(device), x, 1), 'UNINITIALIZED_DATA', /rows \[1, 2\) of data #1/);
  scheduler.on(host).run([second.write()], () => Promise.reject(new Error('torn')));
  expect(await contents(first)).toEqual([1]);
  await expectRejection(x.get(), 'DEPENDENCY_FAILED', /torn/);
  second.set(Int32Array.of(2));
  expect(await contents(x)).toEqual([1, 2]);
});

test('tiled data is evicted as a whole, and only what changed is saved', async () => {
  const scheduler = newScheduler({ memoryLimit: 6 * MIB });
  const [x, y] = [mebibytes(scheduler, 4), mebibytes(scheduler, 4)];
  const [, second] = x.tiles(4);
  scheduler.on(device).launch(add, one, second.readWrite(), 5);
  await scheduler.on(device).launch(add, one, y.readWrite(), 1).done;
  expect(scheduler.stats()).toMatchObject({ evictions: 1, bytesCopied: MIB });
  expect(await contents(x, { offset: MIB / 4 - 1, length: 3 })).toEqual([0, 5, 0]);
  const [tile] = mebibytes(scheduler, 8).tiles(8);
  expectThrow(
    () => scheduler.on(device).launch(add, one, tile.readWrite(), 1),
    'OUT_OF_MEMORY',
    /8388608 for data #3/,
  );
});

test('a recording goes on working when its data is split later', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [4] });
  const graph = await scheduler.record(() => addTo(scheduler.on(device), x, 1));
  graph.launch();
  x.tiles(2)[1].set(Int32Array.of(10, 20));
  graph.launch();
  expect(await contents(x)).toEqual([2, 2, 11, 21]);
});

test("a loan of a tile leaves the others free, and adopted memory gets every tile's contents back", async () => {
  const scheduler = newScheduler();
  const pointer = device.activate(() => cu.allocate(8));
  device.activate(() => cu.upload(pointer, Int32Array.of(1, 2), 8));
  const x = scheduler.adopt({ pointer, dtype: 'int32', shape: [2], stream: 0n });
  const [first, second] = x.tiles(2);
  const loan = await scheduler.lend(second.readWrite());
  expect(loan.pointer).toBe(pointer + 4n);
  await scheduler.on(host).run([first.readWrite()], ([values]) => values.fill(7)).done;
  loan.close();
  x.close();
  await scheduler.wait();
  const result = new Int32Array(2);
  device.activate(() => [cu.download(result, pointer, 8), cu.free(pointer)]);
  expect([...result]).toEqual([7, 2]);
});

test('a loan for reading holds up no split, and still holds up the writers of every tile', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data(Int32Array.of(1, 2, 3));
  const loan = await scheduler.lend(x.read());
  onTestFinished(() => loan.close());
  const [, rest] = x.tiles([1, 2]);
  const [, last] = rest.tiles(2);
  expect(await isPending(scheduler.wait())).toBe(false);
  expect(await contents(last)).toEqual([3]);
  const { done } = addTo(scheduler.on(device), last, 1);
  expect(await isPending(done)).toBe(true);
  loan.close();
  expect(await contents(x)).toEqual([1, 2, 4]);
});

test("after a split, a tile's writer follows the stream of an earlier loan", async () => {
  const scheduler = newScheduler();
  const [x, latch] = [scheduler.data(Int32Array.of(1, 2)), newLatch()];
  const [other, stream] = [newScheduler(), device.pickStream()];
  const loan = await scheduler.lend(x.read(), { stream });
  const [, second] = x.tiles(2);
  const busy = counter(other);
  other.on(device).launch(hold, one, latch.address, busy.readWrite());
  const delay = await other.lend(busy.read(), { stream });
  loan.close();
  delay.close();
  expect(await isPending(addTo(scheduler.on(device), second, 1).done)).toBe(true);
  latch.open();
  expect(await contents(x)).toEqual([1, 3]);
});

test('a tile on loan is not evicted when it is split', async () => {
  const scheduler = newScheduler({ memoryLimit: 6 * MIB });
  const [x, y] = [mebibytes(scheduler, 4), mebibytes(scheduler, 4)];
  const [tile] = x.tiles(2);
  const loan = await scheduler.lend(tile.read());
  onTestFinished(() => loan.close());
  tile.tiles(2);
  await expectRejection(scheduler.on(device).launch(add, one, y.readWrite(), 1).done, 'OUT_OF_MEMORY');
});

test('a host body may split what it reads, and get a tile of it', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data(Int32Array.of(1, 2));
  expect(await scheduler.on(host).run([x.read()], () => contents(x.tiles(2)[1])).done).toEqual([2]);
});

test('ready() waits while the sets of tiles that await their turn crowd host memory', async () => {
  const scheduler = newScheduler({ hostMemoryLimit: 8 * MIB });
  const [x, latch] = [mebibytes(scheduler, 2), newLatch()];
  const [tile] = x.tiles(2);
  scheduler.on(device).launch(hold, one, latch.address, tile.readWrite());
  for (let round = 0; round < 8; round++) tile.set(new Int32Array(MIB / 4));
  const ready = scheduler.ready(device);
  expect(await isPending(ready)).toBe(true);
  latch.open();
  await ready;
});

test('rows may be peeled off by the thousand, even in a trace', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [20_000] });
  const trace = await traced(scheduler, () => {
    scheduler.on(host).run([x.read()], () => {});
    for (let rest = x; rest.shape[0] > 1; ) [, rest] = rest.tiles([1, rest.shape[0] - 1]);
    scheduler.on(host).run([x.tiles([19_999, 1])[1].write()], () => {});
  });
  expect(trace.toGraphology().size).toBe(1);
});

test('a tile keeps its data from being collected, and goes with it', async () => {
  const scheduler = newScheduler();
  const kept = [counter(scheduler, { shape: [2], fill: 4 }).tiles(2)[1]];
  addTo(scheduler.on(device), kept[0], 1);
  for (let round = 0; round < 3; round++) await isPending(new Promise(() => gc()));
  expect(await contents(kept.pop())).toEqual([5]);
  await vi.waitUntil(async () => {
    gc();
    await scheduler.trim();
    return scheduler.stats().deviceBytes === 0;
  }, 10_000);
});

test("a trace's graph follows the data across a split", async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [2] });
  const run = (name, access) => scheduler.on(device, { name }).run([access], () => {});
  const trace = await traced(scheduler, () => {
    run('before', x.read());
    for (const [index, tile] of x.tiles(2).entries()) run(`tile${index}`, tile.readWrite());
    run('after', x.read());
  });
  const edges = trace.toGraphology().mapEdges((...[, , , , from, to]) => `${from.name} ${to.name}`);
  expect(edges.sort()).toEqual(['before tile0', 'before tile1', 'tile0 after', 'tile1 after']);
});

test('misuse throws', () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [4] });
  for (const parts of [0, 1.5, -1, 2 ** 20, '2', [], [5], [2, 'rest'], undefined])
    expectThrow(() => x.tiles(parts), 'INVALID_ARGUMENT', /a count from 1/);
  expectThrow(() => x.tiles([1, 2]), 'INVALID_ARGUMENT', /4 rows in all, but got 3/);
  expectThrow(() => counter(scheduler, { shape: [] }).tiles(1), 'INVALID_ARGUMENT', /no axis/);
  const [tile, other, empty] = x.tiles([2, 2, 0]);
  expectThrow(() => tile.close(), 'INVALID_ARGUMENT', /Close its data/);
  expectThrow(() => tile.set(new Int32Array(4)), 'INVALID_ARGUMENT', /Int32Array\(2\)/);
  const run = (...accesses) => scheduler.on(device).run(accesses, () => {});
  expectThrow(() => run(tile.write(), x.read(DataPlace.host())), 'INVALID_ARGUMENT', /also uses it in/);
  run(tile.write(), other.read(DataPlace.host()));
  run(x.write(), x.tiles([1, 0, 3])[1].read(DataPlace.host()));
  x.close();
  for (const use of [
    () => run(tile.read()),
    () => run(empty.read()),
    () => x.tiles(2),
    () => tile.set(new Int32Array(2)),
  ])
    expectThrow(use, 'CLOSED');
});
