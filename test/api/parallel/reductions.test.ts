import { setImmediate } from 'node:timers/promises';
import { ExecPlace } from 'execplace';
import { expect, test } from 'vitest';
import {
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newScheduler,
  read,
  split,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const PLACES = [
  ['a GPU', device],
  ['the host', host],
];

const cell = (scheduler, dtype, options) => scheduler.data({ dtype, shape: [], ...options });

/** Every operator at once, over values that rise to 99 from -100 and again. */
function reduceAll(scheduler, executor, n) {
  const cells = ['float64', 'float32', 'int8', 'uint64', 'int64'].map((dtype) => cell(scheduler, dtype));
  const [sum, least, most, odd, last] = cells;
  executor.parallelFor(
    n,
    {
      sum: sum.reduce('sum'),
      least: least.reduce('min'),
      most: most.reduce('max'),
      odd: odd.reduce({ combine: 'a * b', identity: 1n }),
      last: last.reduce('max'),
    },
    `const int value = i % 200 - 100;
     sum += value; least = min(least, value + .5f); most = max(most, value); odd *= 2 * i + 1; last = i;`,
  );
  return Promise.all(cells.map(read));
}

test.each(PLACES)(
  'each operator gives its result at %s, and its identity for an empty shape',
  async (_, place) => {
    const scheduler = newScheduler();
    for (const n of [1, 31, 256, 257, 70_001]) {
      const values = Array.from({ length: n }, (_, i) => (i % 200) - 100);
      expect(await reduceAll(scheduler, scheduler.on(place), n)).toEqual([
        values.reduce((a, b) => a + b),
        -99.5,
        Math.min(n - 101, 99),
        values.reduce((product, _, i) => BigInt.asUintN(64, product * BigInt(2 * i + 1)), 1n),
        BigInt(n - 1),
      ]);
    }
    expect(await reduceAll(scheduler, scheduler.on(place), 0)).toEqual([0, Infinity, -128, 1n, -(2n ** 63n)]);
  },
);

const DOT = 'total += x[i] * x[i];';

test('a float sum is the same from run to run, alone, in a graph and in a grid', async () => {
  const places = await split([16, 'rest']);
  const scheduler = newScheduler();
  const values = Float32Array.from({ length: 40_000 }, (_, i) => Math.sin(i) * 10 ** (i % 5));
  const [x, total] = [scheduler.data(values), cell(scheduler, 'float32')];
  const exact = values.reduce((sum, value) => sum + value * value, 0);
  for (const executor of [scheduler.on(places[0]), scheduler.grid(places), scheduler.on(host)]) {
    const dot = () => executor.parallelFor(values.length, { x: x.read(), total: total.reduce('sum') }, DOT);
    const graph = executor === scheduler.on(host) ? undefined : await scheduler.record(dot);
    const results = Array.from({ length: 6 }, (_, run) => {
      if (graph && run % 2) graph.launch();
      else dot();
      return read(total);
    });
    const distinct = [...new Set(await Promise.all(results))];
    expect(distinct).toHaveLength(1);
    expect(distinct[0] / exact).toBeCloseTo(1, 4);
  }
});

test('a reduction may read its own target, and leaves no memory in use', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data(new Float32Array(1000).fill(2));
  const [total] = x.tiles([1, 999]);
  for (let round = 0; round < 2; round++)
    scheduler.on(device).parallelFor(1000, { x: x.read(), total: total.reduce('sum') }, DOT);
  expect(await read(total)).toBe(4000 ** 2 + 3996);
  x.close();
  await scheduler.wait();
  await scheduler.trim();
  expect(scheduler.stats().deviceBytes).toBe(0);
});

test('one that is aborted or skipped poisons its target, or keeps it, and the next one mends that', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data(new Float32Array(1000).fill(1));
  const [plain, kept] = [
    cell(scheduler, 'float32'),
    cell(scheduler, 'float32', { fill: 7, keepOnSkip: true }),
  ];
  const [gate, controller] = [newGate(), new AbortController()];
  const dot = (total, options) =>
    scheduler.on(device, options).parallelFor(1000, { x: x.read(), total: total.reduce('sum') }, DOT);
  scheduler.on(host).run([x.readWrite()], () => gate.opened);
  const tasks = [plain, kept].map((total) => dot(total, { signal: controller.signal }));
  controller.abort();
  for (const { done } of tasks) await expectRejection(done, 'ABORTED');
  gate.open();
  await expectRejection(plain.get(), 'DEPENDENCY_FAILED');
  expect(await read(kept)).toBe(7);
  await dot(plain).done;
  expect(await read(plain)).toBe(1000);
});

const dotOf = (executor, x, total) =>
  executor.parallelFor(x.shape, { x: x.read(), total: total.reduce('sum') }, DOT);

test('an abort comes too late for one whose loop has started', async () => {
  const scheduler = newScheduler();
  const [x, total] = [scheduler.data(new Float32Array(1000).fill(1)), cell(scheduler, 'float32')];
  await dotOf(scheduler.on(device), x, total).done;
  const [gate, controller] = [newGate(), new AbortController()];
  scheduler.on(host).run([total.read()], () => gate.opened);
  const { done } = dotOf(scheduler.on(device, { signal: controller.signal }), x, total);
  expect(await isPending(done)).toBe(true);
  controller.abort();
  gate.open();
  await done;
  expect(await read(total)).toBe(1000);
});

test.each(['read', 'write', 'readWrite'])(
  "a token's %s() lasts until the result is written",
  async (mode) => {
    const scheduler = newScheduler({ hostConcurrency: 2 });
    const [x, total] = [scheduler.data(new Float32Array(1000)), cell(scheduler, 'float32')];
    const [gate, token] = [newGate(), scheduler.token()];
    const args = { x: x.read(), total: total.reduce('sum'), token: token[mode]() };
    await scheduler.on(device).parallelFor(1000, args, DOT).done;
    scheduler.on(host).run([total.read()], () => gate.opened);
    scheduler.on(device).parallelFor(1000, args, DOT);
    const { done } = scheduler.on(host).run([token.write()], () => {});
    expect(await isPending(done)).toBe(true);
    gate.open();
    await done;
  },
);

test.each([10, 1000])(
  'one over %d elements that fails once it has started poisons even a kept target',
  async (n) => {
    const scheduler = newScheduler({ debug: true });
    const x = scheduler.data(new Float32Array(n));
    const total = cell(scheduler, 'float32', { fill: 7, keepOnSkip: true });
    const task = scheduler.on(device).parallelFor(n + 1, { x: x.read(), total: total.reduce('sum') }, DOT);
    await expectRejection(task.done, 'TASK_FAILED', /out of bounds/);
    await expectRejection(total.get(), 'DEPENDENCY_FAILED');
  },
);

test('with debug too, an abort rejects at once', async () => {
  const scheduler = newScheduler({ debug: true });
  const [x, total] = [scheduler.data(new Float32Array(1000)), cell(scheduler, 'float32')];
  const [gate, controller] = [newGate(), new AbortController()];
  scheduler.on(host).run([x.readWrite()], () => gate.opened);
  const scope = scheduler.scope({ signal: controller.signal });
  const { done } = dotOf(scope.on(device), x, total);
  controller.abort();
  expect(await isPending(Promise.allSettled([done, scope.close()]))).toBe(false);
  await expectRejection(done, 'ABORTED');
  gate.open();
  await expectRejection(total.get(), 'DEPENDENCY_FAILED');
});

test.each([true, false])(
  'only the body that would wait for itself is refused its done (asked for before: %s)',
  async (isAskedBefore) => {
    const scheduler = newScheduler();
    const [x, total] = [scheduler.data(new Float32Array(1000)), cell(scheduler, 'float32')];
    const gate = newGate();
    const body = scheduler.on(host).run([x.readWrite()], () => Promise.race([task.done, gate.opened]));
    const task = dotOf(scheduler.on(device), x, total);
    if (isAskedBefore) task.done.catch(() => {});
    expect(await isPending(body.done)).toBe(false);
    await expectRejection(body.done, 'TASK_FAILED', /would wait for it in turn/);
    await expectRejection(task.done, 'DEPENDENCY_FAILED');
    expect(task.done).toBe(task.done);
  },
);

test('a lack of memory for its partial results calls them scratch data', () => {
  const scheduler = newScheduler({ memoryLimit: 4096 });
  const [x, total] = [scheduler.data(new Float32Array(1024)), cell(scheduler, 'float32')];
  expectThrow(
    () => dotOf(scheduler.on(device), x, total),
    'OUT_OF_MEMORY',
    /for a loop's scratch data \(float32/,
  );
});

test("a pipeline awaits a reduction's task as it does any other", async () => {
  const scheduler = newScheduler();
  const results = scheduler.pipeline([3], (value, scope) => {
    const [x, total] = [scope.data(new Float32Array(1000).fill(value)), cell(scope, 'float32')];
    return [scope.on(device).parallelFor(1000, { x: x.read(), total: total.reduce('sum') }, DOT), total];
  });
  for await (const result of results) expect(result).toEqual([undefined, Float32Array.of(9000)]);
  expect.assertions(1);
});

test('an error in a custom operator names it', async () => {
  const scheduler = newScheduler();
  const total = counter(scheduler).reduce({ combine: 'a + c', identity: 0 });
  await expectRejection(
    scheduler.on(device).parallelFor(1, { total }, '').done,
    'COMPILE_FAILED',
    /combine(:1:|\(1\))/,
  );
});

test('misuse throws', () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const refused = (data, operator, message, code = 'INVALID_ARGUMENT') =>
    expectThrow(() => data.reduce(operator), code, message);
  for (const shape of [[2], [0]]) refused(counter(scheduler, { shape }), 'sum', /must have one element/);
  refused(cell(scheduler, 'bfloat16'), 'sum', /Reduce into float32/, 'UNSUPPORTED');
  for (const operator of ['mean', undefined, null, Math.min]) refused(x, operator, /'sum', 'min', 'max'/);
  refused(x, { combine: 'a' }, /identity must be an integer/);
  refused(x, { combine: 'a', identity: 0.5 }, /identity must be an integer/);
  refused(x, { combine: ' ', identity: 0 }, /combine must be a non-empty string/);
  expectThrow(
    () => scheduler.on(host).run([x.reduce('sum')], () => {}),
    'INVALID_ARGUMENT',
    /reduce\(\) of data #1/,
  );
  const twice = { a: x.reduce('sum'), b: x.reduce('max') };
  expectThrow(() => scheduler.on(host).parallelFor(1, twice, ''), 'INVALID_ARGUMENT', /writes it as 'b' too/);
});

test('a kept total is poisoned if one range depends on an abort and another runs later', async () => {
  const scheduler = newScheduler();
  const places = await split([16, 'rest']);
  const x = scheduler.data(new Float32Array(4096).fill(1));
  const total = cell(scheduler, 'float32', { fill: 7, keepOnSkip: true });
  const loop = () =>
    scheduler.grid(places).parallelFor(x.shape, { x: x.readWrite(), total: total.reduce('sum') }, DOT);
  await loop().done;
  const [head, , tail] = x.tiles([1, 4094, 1]);
  const [early, late, controller] = [newGate(), newGate(), new AbortController()];
  const { done } = scheduler.on(host).run([head.readWrite()], () => early.opened);
  scheduler.on(host).run([tail.readWrite()], () => late.opened);
  scheduler.on(host, { signal: controller.signal }).run([head.readWrite()], () => {});
  const task = loop();
  expect(await isPending(done)).toBe(true);
  controller.abort();
  await setImmediate();
  early.open();
  late.open();
  await expectRejection(task.done, 'DEPENDENCY_FAILED');
  await expectRejection(total.get(), 'DEPENDENCY_FAILED');
});
