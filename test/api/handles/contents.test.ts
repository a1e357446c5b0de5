import { constants } from 'node:buffer';
import { setImmediate } from 'node:timers/promises';
import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { cu } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
  counter,
  expectRejection,
  expectThrow,
  host,
  newLatch,
  newScheduler,
  one,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const add = await compileAdd();
const hold = await compileHold();

const ARRAYS = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
};

/** A copy that exists only on the device. */
function throughDevice(scheduler, source) {
  const copy = scheduler.data({ dtype: source.dtype, shape: source.shape });
  scheduler.on(device).run([source.read(), copy.write()], ([from, to], { stream }) => {
    if (from.byteLength > 0) cu.copyAsync(to.pointer, from.pointer, from.byteLength, stream);
  });
  return copy;
}

describe('a round trip touches only the bytes of the view', () => {
  test.each(Object.entries(ARRAYS))('%s, from the middle of a buffer', async (dtype, Values) => {
    const scheduler = newScheduler();
    const source = Uint8Array.from({ length: 128 }, (_, index) => index + 1);
    const target = new Uint8Array(128).fill(0xee);
    const data = scheduler.data(new Values(source.buffer, 24, 5), { dtype });
    const into = new Values(target.buffer, 40, 5);
    expect(await throughDevice(scheduler, data).get({ into })).toBe(into);

    const expected = new Uint8Array(128).fill(0xee);
    expected.set(source.subarray(24, 24 + into.byteLength), 40);
    expect(target).toEqual(expected);
  });

  test('a pooled Buffer, a clamped array and shared memory', async () => {
    const scheduler = newScheduler();
    const [before, middle, after] = ['guard', 'hello', 'guard'].map((text) => Buffer.from(text));
    const shared = new Uint8Array(new SharedArrayBuffer(5));
    shared.set(Buffer.from('three'));
    for (const source of [Buffer.from('world'), Uint8ClampedArray.from(Buffer.from('other')), shared]) {
      await throughDevice(scheduler, scheduler.data(source)).get({ into: middle });
      expect(`${before} ${middle} ${after}`).toBe(`guard ${Buffer.from(source)} guard`);
    }
  });

  test('an empty view and a zero extent', async () => {
    const scheduler = newScheduler();
    const empty = scheduler.data(new Float32Array(8).subarray(4, 4));
    const flat = scheduler.data({ dtype: 'int32', shape: [3, 0] });
    scheduler.on(device).launch(add, { grid: 0, block: 1 }, flat.readWrite(), 1);
    expect(await throughDevice(scheduler, empty).get()).toEqual(new Float32Array(0));
    expect(await scheduler.on(host).run([flat.read()], ([values]) => values).done).toEqual(new Int32Array(0));
    expect(scheduler.stats()).toMatchObject({ copies: 0, deviceBytes: 0 });
  });

  test('an array large enough to be copied by several threads', async () => {
    const scheduler = newScheduler();
    const values = new Uint32Array(5_000_003).map((_, index) => index * 2654435761);
    const result = await throughDevice(scheduler, scheduler.data(values)).get();
    expect(Buffer.from(result.buffer).equals(Buffer.from(values.buffer))).toBe(true);
  });
});

test.each([
  ['int8', -3, -3],
  ['uint8', 200, 200],
  ['int16', -300, -300],
  ['uint32', 2 ** 32 - 1, 2 ** 32 - 1],
  ['int64', -5, -5n],
  ['uint64', 2n ** 64n - 2n, 2n ** 64n - 2n],
  ['float32', 0.1, Math.fround(0.1)],
  ['float64', 0.1, 0.1],
  ['float16', 1, 0x3c00],
  ['float16', -65504, 0xfbff],
  ['float16', 2 ** -24, 1],
  ['float16', 1 + 2 ** -11, 0x3c00],
  ['float16', 1 + 3 * 2 ** -11, 0x3c02],
  ['float16', 2 - 2 ** -12, 0x4000],
  ['float16', -0, 0x8000],
  ['float16', Infinity, 0x7c00],
  ['bfloat16', Math.PI, 0x4049],
  ['bfloat16', -Infinity, 0xff80],
])('a %s fill of %s is made in place at the host and on the device', async (dtype, fill, element) => {
  const scheduler = newScheduler();
  const data = scheduler.data({ dtype, shape: [7, 11], fill });
  const expected = new ARRAYS[dtype](77).fill(element);
  expect(await data.get({ offset: 70 })).toEqual(expected.subarray(70));
  expect(await data.get()).toEqual(expected);
  const copy = throughDevice(scheduler, data);
  await scheduler.wait();
  expect(scheduler.stats().copies).toBe(0);
  expect(await copy.get()).toEqual(expected);
});

describe('raw bytes with a dtype', () => {
  const bytes = Uint8Array.from({ length: 32 }, (_, index) => index + 1);

  test.each(Object.entries(ARRAYS))('give %s, aligned or not', async (dtype, Values) => {
    const scheduler = newScheduler();
    const shared = new SharedArrayBuffer(16);
    new Uint8Array(shared).set(bytes.subarray(8, 24));
    const sources = [
      [bytes.buffer.slice(8, 24), 8],
      [shared, 8],
      [bytes.subarray(8, 24), 8],
      [Buffer.from(bytes.buffer, 3, 16), 3],
      [new DataView(bytes.buffer, 5, 16), 5],
    ];
    for (const [source, first] of sources) {
      const data = scheduler.data(source, { dtype });
      expect([data.dtype, data.shape]).toEqual([dtype, [16 / Values.BYTES_PER_ELEMENT]]);
      expect(await data.get()).toEqual(new Values(bytes.buffer.slice(first, first + 16)));
    }
  });

  test('take a shape, and may be none', () => {
    const scheduler = newScheduler();
    expect(scheduler.data(bytes, { dtype: 'float32', shape: [2, 4] }).shape).toEqual([2, 4]);
    expect(scheduler.data(new ArrayBuffer(0), { dtype: 'float32' }).shape).toEqual([0]);
  });
});

describe.each([
  ['float16', 10],
  ['bfloat16', 7],
])('floats that become %s', (dtype, fractionBits) => {
  const [unit, bias] = [2 ** fractionBits, 2 ** (14 - fractionBits) - 1];
  const infinity = 0x8000 - unit;
  /** For infinity's bits, it gives the power of two that would follow the largest value. */
  const numberOf = (bits) =>
    (bits < unit ? bits : unit + (bits % unit)) *
    2 ** (Math.max(bits >> fractionBits, 1) - bias - fractionBits);

  test('go to the nearest value, and a tie to the even one', async () => {
    const cases = Array.from({ length: infinity }, (_, bits) => {
      const tie = (numberOf(bits) + numberOf(bits + 1)) / 2;
      return [
        [-numberOf(bits), 0x8000 + bits],
        [tie * (1 - 2 ** -50), bits],
        [tie, bits + (bits % 2)],
        [tie * (1 + 2 ** -50), bits + 1],
      ];
    }).flat();
    cases.push([1e300, infinity], [-Infinity, 0x8000 + infinity], [NaN, 0x7fff], [5e-324, 0]);
    const values = Float64Array.from(cases, ([value]) => value);
    const got = await newScheduler().data(values, { dtype }).get();
    expect(cases.find(([, bits], index) => got[index] !== bits)).toBeUndefined();
  });

  test('are converted by set too, while a Uint16Array stays bits', async () => {
    const bitsOfOne = bias * unit;
    const data = newScheduler().data(Float32Array.of(1.5, 1.5, 1.5), { dtype });
    expect(await data.get()).toEqual(new Uint16Array(3).fill(bitsOfOne + unit / 2));
    data.set(Float32Array.of(1, 1, 1));
    data.set(Float64Array.of(2), { offset: 1 });
    data.set(Uint16Array.of(2), { offset: 2 });
    expect(await data.get()).toEqual(Uint16Array.of(bitsOfOne, bitsOfOne + unit, 2));
  });
});

describe('get and set', () => {
  test('take effect at their point of the program, though the device is behind', async () => {
    const scheduler = newScheduler();
    const latch = newLatch();
    const values = Int32Array.of(10);
    const x = scheduler.data(values);
    const results = [];
    for (let round = 1; round <= 3; round++) {
      values[0] = -1;
      scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
      results.push(x.get());
      scheduler.on(device).launch(add, one, x.readWrite(), 1);
      results.push(x.get());
      values[0] = 100 * round;
      x.set(values);
    }
    results.push(x.get());
    x.close();
    expect(scheduler.stats().copies).toBe(9);
    latch.open();
    expect((await Promise.all(results)).map(([value]) => value)).toEqual([11, 12, 101, 102, 201, 202, 300]);
  });

  test('a part is downloaded alone', async () => {
    const scheduler = newScheduler();
    const x = scheduler.data(Int32Array.from({ length: 1000 }, (_, index) => index));
    scheduler.on(device).launch(add, { grid: 1, block: 1000 }, x.readWrite(), 1);
    expect(await x.get({ offset: 500, length: 2 })).toEqual(Int32Array.of(501, 502));
    expect(await x.get({ offset: 1000 })).toEqual(new Int32Array(0));
    expect(scheduler.stats().bytesCopied).toBe(4000 + 8);
  });

  test('an array that is transferred away before it is filled gives an error', async () => {
    const scheduler = newScheduler();
    const into = new Int32Array(1);
    const pending = counter(scheduler).get({ into });
    structuredClone(into, { transfer: [into.buffer] });
    await expectRejection(pending, 'INVALID_ARGUMENT', /detached/);
  });
});

test("a host task's view stays harmless after its data and its scheduler are closed", async () => {
  const scheduler = newScheduler();
  const data = scheduler.data({ dtype: 'int32', shape: [64], fill: 7 });
  const kept = await scheduler.on(host).run([data.read()], ([values]) => values).done;
  data.close();
  await setImmediate();
  gc();
  await setImmediate();

  const others = Array.from({ length: 50 }, () => scheduler.data(new Int32Array(64).fill(1)));
  expect(kept).toEqual(new Int32Array(64).fill(7));
  kept.fill(9);
  for (const other of others)
    expect(await throughDevice(scheduler, other).get()).toEqual(new Int32Array(64).fill(1));
  await scheduler.close();
  gc();
  expect(kept).toEqual(new Int32Array(64).fill(9));
});

test('a view that a byte stream takes over leaves the data usable, and its memory is never recycled', async () => {
  const scheduler = newScheduler();
  const data = scheduler.data({ dtype: 'uint8', shape: [64], fill: 7 });
  const stream = new ReadableStream({
    type: 'bytes',
    start: (controller) =>
      scheduler.on(host).run([data.read()], ([values]) => controller.enqueue(values)).done,
  });
  const { value: chunk } = await stream.getReader().read();
  expect(await scheduler.on(host).run([data.read()], ([values]) => values[63]).done).toBe(7);
  data.close();
  for (let round = 0; round < 3; round++) {
    await setImmediate();
    gc();
    scheduler.data(new Uint8Array(64).fill(9));
  }
  expect(chunk).toEqual(new Uint8Array(64).fill(7));
});

test.skipIf(constants.MAX_LENGTH > 2 ** 32)(
  'a host body is refused data that no typed array can view',
  () => {
    const scheduler = newScheduler();
    const huge = scheduler.data({ dtype: 'float32', shape: [2 ** 30 + 1] });
    expectThrow(
      () => scheduler.on(host).run([huge.write()], () => {}),
      'UNSUPPORTED',
      /allows 4294967296 bytes/,
    );
  },
);

describe('bad input', () => {
  test.each([
    [[[1, 2]], /typed array or/],
    [[new DataView(new ArrayBuffer(4))], /typed array or/],
    [[{ dtype: 'float', shape: [1] }], /dtype must be one of int8/],
    [[{ dtype: 'int8' }], /shape must be/],
    [[{ dtype: 'int8', shape: [-1] }], /shape must be/],
    [[{ dtype: 'int8', shape: [1.5] }], /shape must be/],
    [[{ dtype: 'int8', shape: [2 ** 40, 2 ** 40] }], /small enough/],
    [[{ dtype: 'int8', shape: [1], fill: 128 }], /fill must be an integer from -128 to 127, but got 128/],
    [[{ dtype: 'float16', shape: [1], fill: 70000 }], /range of float16/],
    [[{ dtype: 'int8', shape: [1], fil: 0 }], /no option 'fil'/],
    [[new Int8Array(6), { shape: [2, 2] }], /array's 6 elements/],
    [[new Int8Array(6), { dtype: 'float32' }], /must be Float32Array or raw bytes/],
    [[new Float64Array(6), { dtype: 'float32' }], /must be Float32Array or raw bytes/],
    [[new Int32Array(6), { dtype: 'float16' }], /must be Uint16Array, an array of floats, or raw bytes/],
    [[new ArrayBuffer(4)], /with a dtype, raw bytes/],
    [[new Uint8Array(6), { dtype: 'float32' }], /bytes for float32 must be a multiple of 4, but got 6/],
    [[new Uint8Array(8), { dtype: 'float32', shape: [8] }], /array's 2 elements/],
  ])('scheduler.data(...%j)', (args, message) => {
    expectThrow(() => newScheduler().data(...args), 'INVALID_ARGUMENT', message);
  });

  test('to get and set leaves the contents as they were', async () => {
    const data = newScheduler().data(Int32Array.of(1, 2, 3, 4), { shape: [2, 2] });
    for (const values of [new Int32Array(3), new Float32Array(4), [1, 2, 3, 4]]) {
      expectThrow(() => data.set(values), 'INVALID_ARGUMENT', /int32\[2, 2\].*must be Int32Array\(4\)/);
      await expectRejection(data.get({ into: values }), 'INVALID_ARGUMENT', /into must be Int32Array\(4\)/);
    }
    for (const options of [
      { offset: 5 },
      { offset: -1 },
      { offset: 3, length: 2 },
      { size: 1 },
      new Int32Array(4),
    ]) {
      await expectRejection(data.get(options), 'INVALID_ARGUMENT');
    }
    expect(await data.get()).toEqual(Int32Array.of(1, 2, 3, 4));
  });
});
