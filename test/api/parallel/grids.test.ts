import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { blocksFor, divideRows } from '../../../src/work/loops/work-division.js';
import {
  compileHold,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newLatch,
  newScheduler,
  one,
  read,
  smsOf,
  split,
  untilReplayed,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const hold = await compileHold();

test('rows are dealt in proportion, in order and each once', () => {
  const sizesOf = (...terms) =>
    divideRows(...terms).map(({ owner, firstRow, endRow }) => `${'abc'[owner]}${endRow - firstRow}`);
  expect(sizesOf(132, [16, 40, 76], 1)).toEqual(['a16', 'b40', 'c76']);
  expect(sizesOf(40, [1, 3], 2)).toEqual(['a5', 'b15', 'a5', 'b15']);
  expect(sizesOf(8, [1, 3], 8)).toEqual(['a1', 'b3', 'a1', 'b3']);
  expect(sizesOf(1, [16, 116], 8)).toEqual(['b1']);
  expect(sizesOf(0, [16, 116], 8)).toEqual(['a0']);
  expect(divideRows(2 ** 53 - 1, [3, 7, 11], 8).at(-1).endRow).toBe(2 ** 53 - 1);
});

test("a loop's blocks fill the SMs before a thread gets more than one iteration, and a reduction's stay few", () => {
  expect(blocksFor(0, 16, true)).toEqual({ count: 1, each: 256 });
  expect(blocksFor(2 ** 16, 132, false)).toEqual({ count: 256, each: 256 });
  expect(blocksFor(2 ** 16, 16, false)).toEqual({ count: 128, each: 512 });
  expect(blocksFor(2 ** 24, 16, false)).toEqual({ count: 2 ** 14, each: 1024 });
  expect(blocksFor(2 ** 24, 16, true)).toEqual({ count: 512, each: 2 ** 15 });
  expect(blocksFor(2 ** 50, 16, false).count).toBe(2 ** 30);
});

test.each([
  ['blocked', 1],
  ['cyclic', 8],
])("%s shares run on their own partitions' SMs, in proportion to them", async (shares, rounds) => {
  const places = await split([16, 40, 'rest']);
  const smSets = [];
  for (const place of places) smSets.push(await smsOf(place));
  const scheduler = newScheduler();
  const rows = 8 * places.reduce((sum, { smCount }) => sum + smCount, 0);
  const sms = counter(scheduler, { shape: [rows], fill: undefined });
  const body = 'unsigned sm; asm volatile("mov.u32 %0, %%smid;" : "=r"(sm)); sms[i] = sm;';
  await scheduler.grid(places, { shares }).parallelFor(rows, { sms: sms.write() }, body).done;
  expect(scheduler.stats()).toMatchObject({ tasks: 3 * rounds, copies: 0 });

  const round = places.flatMap(({ smCount }, owner) => Array((8 * smCount) / rounds).fill(owner));
  const owners = Array.from(await sms.get(), (sm) => smSets.findIndex((set) => set.has(sm)));
  expect(owners).toEqual(Array(rounds).fill(round).flat());
});

const [ROWS, COLUMNS] = [40, 9];
const BLUR = 'next(i, j) = u((i + 39) % 40, j) + 2 * u((i + 1) % 40, (j + 1) % 9); total += next(i, j);';

/** A stencil whose neighbours cross the shares, beside the same on plain arrays. */
function newBlur(scheduler, executor) {
  let model = Uint32Array.from({ length: ROWS * COLUMNS }, (_, n) => n);
  let [u, next] = [model, model].map((values) => scheduler.data(values, { shape: [ROWS, COLUMNS] }));
  const total = scheduler.data({ dtype: 'uint32', shape: [] });
  const at = (i, j) => model[(i % ROWS) * COLUMNS + (j % COLUMNS)];
  return {
    step() {
      executor.parallelFor(u.shape, { u: u.read(), next: next.write(), total: total.reduce('sum') }, BLUR);
      [u, next] = [next, u];
      model = model.map((_, n) => {
        const [i, j] = [Math.floor(n / COLUMNS), n % COLUMNS];
        return at(i + ROWS - 1, j) + 2 * at(i + 1, j + 1);
      });
    },
    async check() {
      expect(await u.get()).toEqual(model);
      expect(await read(total)).toBe(model.reduce((a, b) => (a + b) >>> 0));
    },
  };
}

describe.each(['blocked', 'cyclic'])('a stencil with a reduction, in %s shares,', (shares) => {
  test('runs over partitions with no copy between its steps', async () => {
    const places = await split([32, 'rest']);
    const scheduler = newScheduler();
    const blur = newBlur(scheduler, scheduler.grid(places, { shares }));
    blur.step();
    await scheduler.wait();
    const { copies } = scheduler.stats();
    for (let step = 0; step < 4; step++) blur.step();
    expect(scheduler.stats().copies).toBe(copies);
    await blur.check();
  });

  test.skipIf(ExecPlace.deviceCount() < 2)('runs over two devices', async () => {
    const scheduler = newScheduler();
    const blur = newBlur(scheduler, scheduler.grid([device, ExecPlace.device(1)], { shares }));
    for (let step = 0; step < 5; step++) blur.step();
    await blur.check();
  });
});

test.skipIf(ExecPlace.deviceCount() < 2)(
  'a device is sent only its own rows of what the loop changes',
  async () => {
    const scheduler = newScheduler();
    const x = scheduler.data(new Int32Array(1000));
    const grid = scheduler.grid([device, ExecPlace.device(1)]);
    for (let step = 0; step < 3; step++) grid.parallelFor(1000, { x: x.readWrite() }, 'x[i] += i;');
    expect(await x.get()).toEqual(Int32Array.from({ length: 1000 }, (_, i) => 3 * i));
    expect(scheduler.stats()).toMatchObject({ copies: 4, bytesCopied: 8000 });
  },
);

test("a grid's steps are replayed", async () => {
  const places = await split([32, 'rest']);
  const scheduler = newScheduler();
  const blur = newBlur(scheduler, scheduler.grid(places));
  await untilReplayed(scheduler, 3 * 8, () => Array.from({ length: 8 }, blur.step));
  await blur.check();
});

test('a share does not wait for another, and the task is done when all are', async () => {
  const places = await split([64, 64]);
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [2] });
  const step = () => scheduler.grid(places).parallelFor(2, { x: x.readWrite() }, 'x[i] += i;');
  await step().done;
  const [[first, second], latch] = [x.tiles(2), newLatch()];
  scheduler.on(places[0]).launch(hold, one, latch.address, first.readWrite());
  const { done } = step();
  expect(await read(second)).toBe(2);
  expect(await isPending(done)).toBe(true);
  latch.open();
  await done;
});

test("with debug, a write to another share's rows is out of bounds", async () => {
  const places = await split([64, 64]);
  const scheduler = newScheduler({ debug: true });
  const x = counter(scheduler, { shape: [4] });
  const task = scheduler.grid(places).parallelFor(4, { x: x.write() }, 'x[i == 3 ? 0 : i] = 1;');
  await expectRejection(task.done, 'TASK_FAILED', /x\[0\] is out of bounds: it may use \[2, 4\)/);
});

test('a share that fails poisons the token that the loop writes, whatever the later shares do', async () => {
  const places = await split([64, 64]);
  const scheduler = newScheduler();
  const [x, token] = [counter(scheduler, { shape: [2] }), scheduler.token()];
  const step = (rows) =>
    scheduler.grid(places).parallelFor(2, { x: rows, token: token.write() }, 'x[i] = 1;');
  const follow = () => scheduler.on(host).run([token.read()], () => {});
  scheduler.on(host).run([x.tiles(2)[0].write()], () => Promise.reject(new Error('planned')));
  await expectRejection(step(x.readWrite()).done, 'DEPENDENCY_FAILED');
  await expectRejection(follow().done, 'DEPENDENCY_FAILED', /planned/);

  step(x.write());
  await follow().done;
});

test('misuse throws, and no share is submitted', async () => {
  const partition = await device.split([16]);
  const [green] = partition.places;
  const scheduler = newScheduler();
  const refused = (action, message, code = 'INVALID_ARGUMENT') => expectThrow(action, code, message);
  refused(() => scheduler.grid(device), /an array of GPU places/);
  refused(() => scheduler.grid([]), /at least one/);
  refused(() => scheduler.grid([device, host]), /\[1\] must be a GPU place/);
  refused(() => scheduler.grid([device, device]), /twice/);
  refused(() => scheduler.grid([device], { shares: 'even' }), /'blocked' or 'cyclic'/);
  refused(() => scheduler.grid([device], { share: 'cyclic' }), /no option 'share'/);

  const grid = scheduler.grid([device, green]);
  const x = counter(scheduler, { shape: [100] });
  refused(() => grid.parallelFor(99, { x: x.write() }, ''), /99 rows, so it must have as many/);
  await partition.close();
  refused(() => grid.parallelFor(100, { x: x.write() }, ''), /closed/, 'CLOSED');
  refused(() => scheduler.grid([device, green]), /closed/, 'CLOSED');
  expect(scheduler.stats().tasks).toBe(0);
});
