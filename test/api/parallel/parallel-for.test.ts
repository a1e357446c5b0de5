import { ExecPlace, Scheduler } from 'execplace';
import { afterAll, describe, expect, test } from 'vitest';
import { callsDuring, isSimulated, simulator } from '../../support/driver.js';
import {
  compileAdd,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newScheduler,
  one,
  openGpuPlaces,
  read,
  untilReplayed,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const { places, close } = await openGpuPlaces();
afterAll(close);
const add = await compileAdd();

const AXPY = 'y[i] += a * x[i];';
const ramp = (length, valueAt = (i) => i) => Float32Array.from({ length }, (_, i) => valueAt(i));

test.each([
  ...Object.entries(places),
  ['the host', host],
  ['a choice', [device, places['a small partition']]],
])('a loop visits each index once at %s', async (_, place) => {
  const scheduler = newScheduler();
  for (const n of [0, 1, 255, 257, 5000]) {
    const [x, y] = [scheduler.data(ramp(n)), scheduler.data(ramp(n + 1, () => 1))];
    scheduler.on(place).parallelFor(n, { x: x.read(), y: y.readWrite(), a: 2 }, AXPY);
    expect(await y.get()).toEqual(ramp(n + 1, (i) => (i < n ? 2 * i + 1 : 1)));
  }
});

test('so does one with more iterations than the place has threads', async () => {
  const scheduler = newScheduler();
  const place = places['a borrowed green context'];
  const n = 5 * place.smCount * 8 * 256 + 77;
  const [x, y] = [scheduler.data(ramp(n)), scheduler.data({ dtype: 'float32', shape: [n], fill: 1 })];
  scheduler.on(place).parallelFor(n, { x: x.read(), y: y.readWrite(), a: 2 }, AXPY);
  expect((await y.get()).findIndex((value, i) => value !== 2 * i + 1)).toBe(-1);
});

test('data of more than 2³¹ elements is indexed to its end', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data({ dtype: 'uint8', shape: [2 ** 16 + 1, 2 ** 15] });
  scheduler.on(device).parallelFor(2, { x: x.write() }, 'x(x.extent(0) - 1, i) = 5 + i;');
  expect(await x.get({ offset: 2 ** 31, length: 2 })).toEqual(Uint8Array.of(5, 6));
});

test.skipIf(isSimulated)('indices go beyond 32 bits', async () => {
  const scheduler = newScheduler();
  const total = scheduler.data({ dtype: 'int64', shape: [] });
  const [rows, columns] = [70_001n, 65_537n];
  const shape = [Number(rows), Number(columns)];
  scheduler.on(device).parallelFor(shape, { total: total.reduce('sum') }, 'total += 3 * i + j;');
  expect(await read(total)).toBe((rows * columns * (3n * (rows - 1n) + columns - 1n)) / 2n);
});

test.each([
  ['a GPU', device],
  ['the host', host],
])('shaped data is indexed by its own extents at %s', async (_, place) => {
  const scheduler = newScheduler();
  const from = scheduler.data(ramp(3 * 50 * 7), { shape: [3, 50, 7] });
  const to = scheduler.data({ dtype: 'float32', shape: [7, 50, 3] });
  const body = 'to(k, j, i) = from(i, j, k) + 1000 * from.extent(2);';
  scheduler.on(place).parallelFor(from.shape, { from: from.read(), to: to.write() }, body);
  const expected = ramp(
    1050,
    (n) => (n % 3) * 350 + (Math.floor(n / 3) % 50) * 7 + Math.floor(n / 150) + 7000,
  );
  expect(await to.get()).toEqual(expected);
});

test('scalars keep their types and their exact values, and data with no axis is a reference', async () => {
  const scheduler = newScheduler();
  const out = scheduler.data({ dtype: 'float64', shape: [5] });
  const cell = scheduler.data({ dtype: 'int64', shape: [], fill: 1 });
  const scalars = {
    whole: 3,
    big: 2n ** 62n + 1n,
    on: true,
    narrow: Float32Array.of(0.1),
    byte: Int8Array.of(-3),
  };
  scheduler.on(device).parallelFor(
    [],
    { out: out.write(), cell: cell.readWrite(), ...scalars },
    `out[0] = whole / 2; out[1] = on; out[2] = narrow; out[3] = byte; cell += big;
     out[4] = 1000 * sizeof whole + 100 * sizeof big + 10 * sizeof narrow + sizeof byte;
     return;
     cell = 0; // a comment may end the body`,
  );
  expect(await out.get()).toEqual(Float64Array.of(1.5, 1, Math.fround(0.1), -3, 8841));
  expect(await read(cell)).toBe(2n ** 62n + 2n);
});

test('16-bit floats are stored as a fill stores them, and read back as floats', async () => {
  const scheduler = newScheduler();
  const values = Float32Array.of(
    0,
    -0,
    1 / 3,
    -2049,
    2051,
    65504,
    6e-8,
    2.9e-8,
    6.1e-5,
    257,
    259,
    Infinity,
    Number.NaN,
  );
  const made = (dtype) => scheduler.data({ dtype, shape: [values.length] });
  const [half, brain, back] = [made('float16'), made('bfloat16'), made('float32')];
  scheduler
    .on(device)
    .parallelFor(
      values.length,
      { x: scheduler.data(values).read(), half: half.write(), brain: brain.write(), back: back.write() },
      'half[i] = x[i]; brain[i] = x[i]; brain[i] *= 1; back[i] = half[i];',
    );
  for (const data of [half, brain]) {
    const filled = Array.from(values, (fill) =>
      read(scheduler.data({ dtype: data.dtype, shape: [1], fill })),
    );
    expect([...(await data.get())]).toEqual(await Promise.all(filled));
  }
  const rounded = [
    0,
    -0,
    1365 / 4096,
    -2048,
    2052,
    65504,
    2 ** -24,
    0,
    1023 * 2 ** -24,
    257,
    259,
    Infinity,
    Number.NaN,
  ];
  expect([...(await back.get())]).toEqual(rounded);
});

test('the same data may have two names, and a token orders the loop', async () => {
  const scheduler = newScheduler();
  const [x, token, gate] = [scheduler.data(ramp(4)), scheduler.token(), newGate()];
  scheduler.on(host).run([token.write()], () => gate.opened);
  const args = { a: x.readWrite(), b: x.read(), token: token.read() };
  const { done } = scheduler
    .on(device)
    .parallelFor(4, args, 'const float old = b[i]; a[i] = 10; a[i] = old + b[i];');
  expect(await isPending(done)).toBe(true);
  gate.open();
  expect(await x.get()).toEqual(Float32Array.of(10, 11, 12, 13));
});

describe('compiling', () => {
  test.skipIf(!isSimulated)(
    'happens once for a body and its types, whatever the values and sizes',
    async () => {
      const before = simulator.live('libraries');
      const scheduler = new Scheduler();
      const run = (dtype, n, a) => {
        const y = scheduler.data({ dtype, shape: [n], fill: 1 });
        scheduler.on(device).parallelFor(n, { y: y.readWrite(), a }, 'y[i] *= a;');
        return y.get({ offset: n - 1 });
      };
      const loads = async (...runs) => {
        const action = async () => {
          for (const [dtype, n, a] of runs) expect([...(await run(dtype, n, a))]).toEqual([a]);
        };
        return (await callsDuring(['cuLibraryLoadData'], action))[0];
      };
      expect(await loads(['float32', 1, 2], ['float32', 900, 2.5])).toBe(1);
      expect(await loads(['float64', 3, 7], ['float32', 3, 7])).toBe(1);
      await scheduler.close();
      expect(simulator.live('libraries')).toBe(before);
    },
  );

  test('holds up no unrelated task', async () => {
    const scheduler = newScheduler();
    const [x, y] = [counter(scheduler), counter(scheduler)];
    await scheduler.on(device).launch(add, one, y.readWrite(), 1).done;
    const order = [];
    const loop = scheduler.on(device).parallelFor(1, { x: x.write() }, 'x[i] = 41 + 1;');
    const other = scheduler.on(device).launch(add, one, y.readWrite(), 1);
    await Promise.all(
      Object.entries({ loop, other }).map(([name, { done }]) => done.then(() => order.push(name))),
    );
    expect(order).toEqual(['other', 'loop']);
  });

  test('reports an error at its line of the body, and that fails the task like any other', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    for (const place of [device, host]) {
      const task = scheduler
        .on(place, { name: 'typo' })
        .parallelFor(1, { x: x.write() }, '\n\nx[i] = nonsense;');
      await expectRejection(task.done, 'COMPILE_FAILED', /'typo'[\s\S]*\bbody(:3:|\(3\)).*nonsense/);
      await expectRejection(x.get(), 'DEPENDENCY_FAILED', /nonsense/);
    }
  });
});

test('loops that repeat are replayed', async () => {
  const scheduler = newScheduler();
  const [x, y] = [scheduler.data(ramp(300, () => 1)), scheduler.data(ramp(300, () => 0))];
  let total = 0;
  await untilReplayed(scheduler, 32, () => {
    for (let a = 0; a < 32; a++, total += a - 1)
      scheduler.on(device).parallelFor(300, { x: x.read(), y: y.readWrite(), a }, AXPY);
  });
  expect(await y.get()).toEqual(ramp(300, () => total));
});

describe('with debug, an index out of bounds', () => {
  const BODY = 'x(i + down, j + right) = 1; x[flat] += 0;';
  const inBounds = { down: 0n, right: 0n, flat: 0n };

  test.each([
    [device, { down: 1n }, /index 3 on axis 0 of x is out of bounds: it may use \[0, 3\) of data #1/],
    [device, { right: -1n }, /index -1 on axis 1 of x .* \[0, 4\)/],
    [device, { flat: 2n ** 40n }, /x\[1099511627776\] .* \[0, 12\)/],
    [host, { flat: 12n }, /x\[12\] is out of bounds/],
  ])('fails the task, and leaves the GPU well (%#)', async (place, wrong, message) => {
    const scheduler = newScheduler({ debug: true });
    const x = scheduler.data({ dtype: 'int32', shape: [3, 4], keepOnSkip: true, fill: 0 });
    const loop = (offsets) => scheduler.on(place).parallelFor(x.shape, { x: x.write(), ...offsets }, BODY);
    await expectRejection(loop({ ...inBounds, ...wrong }).done, 'TASK_FAILED', message);
    await expectRejection(x.get(), 'DEPENDENCY_FAILED', message);
    await loop(inBounds).done;
    expect(await x.get({ offset: 1 })).toEqual(new Int32Array(11).fill(1));
  });

  test('fails the launches of a recording in which it happens, and no others', async () => {
    const scheduler = newScheduler({ debug: true });
    const [at, x] = [counter(scheduler), counter(scheduler)];
    const loop = () => scheduler.on(device).parallelFor(1, { at: at.read(), x: x.write() }, 'x[at[0]] = 7;');
    const graph = await scheduler.record(() => [loop(), loop()]);
    for (const index of [0, 5, 0]) {
      at.set(Int32Array.of(index));
      const { done } = graph.launch();
      if (index > 0) await expectRejection(done, 'TASK_FAILED', /recorded graph.*x\[5\] is out of bounds/);
      else expect(await done.then(() => read(x))).toBe(7);
    }
  });
});

test('misuse throws, and submits nothing', async () => {
  const [scheduler, other] = [newScheduler(), newScheduler()];
  const x = counter(scheduler);
  const closed = counter(scheduler);
  closed.close();
  const refused = (shape, args, body, message, code = 'INVALID_ARGUMENT') =>
    expectThrow(() => scheduler.on(device).parallelFor(shape, args, body), code, message);

  for (const shape of [-1, 1.5, '4', [1, 2, 3, 4], [2, undefined], undefined, x])
    refused(shape, {}, '', /shape must be/);
  refused([2 ** 30, 2 ** 30], {}, '', /small enough/);
  for (const args of [null, [x.read()], x.read(), new Map(), 'x']) refused(1, args, '', /an object such as/);
  for (const name of ['i', '', '1x', 'x y', 'x) {} void f(int y', '__x', 'execplace_body', 'x\n'])
    refused(1, { [name]: 1 }, '', /C\+\+ identifier/);
  for (const value of [x, '1; evil()', null, undefined, 2n ** 63n, Float32Array.of(1, 2), [1]])
    refused(1, { a: value }, '', /argument 'a' must be/);
  for (const body of [undefined, () => {}, 'a\0b']) refused(1, {}, body, /body must be a string/);
  refused(1, { x: counter(other).read() }, '', /another scheduler/);
  refused(1, { x: closed.read() }, '', /closed/, 'CLOSED');
  refused(
    1,
    { x: counter(scheduler, { fill: undefined }).read() },
    '',
    /never written/,
    'UNINITIALIZED_DATA',
  );
  expect(scheduler.stats().tasks).toBe(0);
});
