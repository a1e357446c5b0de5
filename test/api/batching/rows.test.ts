// What goes into a batch, what comes out of it, and what is refused.
import { describe, expect, test } from 'vitest';
import { answerTo, PAIR, pair, watched } from '../../support/batchers.js';
import { expectRejection, expectThrow, newScheduler } from '../../support/fixtures.js';

const same = (batch) => batch;
const echo = (input, callback = same) =>
  newScheduler().batcher({ input, maxBatch: 4, name: 'echo' }, callback);

describe.each([1, 3])('in a batch of %i', (count) => {
  const ids = [1, 2, 3].slice(0, count);

  test('a request is copied at the call, even from a Buffer', async () => {
    const [batcher, bytes] = [echo({ dtype: 'uint8', shape: [2] }), Buffer.alloc(2)];
    const results = ids.map((id) => batcher.run(bytes.fill(id)));
    bytes.fill(9);
    expect(await Promise.all(results)).toEqual(ids.map((id) => Uint8Array.of(id, id)));
  });

  test("a result's buffer holds its row and nothing else", async () => {
    const { run } = watched({ maxBatch: 4 });
    const results = await Promise.all(ids.map((id) => run(id)));
    expect(results.map(({ buffer }) => new Int32Array(buffer))).toEqual(ids.map(answerTo));
  });

  test('inputs and outputs may have names, and any type and shape', async () => {
    const input = {
      shape: { dtype: 'int64', shape: [] },
      dtype: { dtype: 'float16', shape: [1, 2] },
      none: { dtype: 'uint8', shape: [0] },
    };
    let shapes: unknown;
    const batcher = echo(input, async (batch) => {
      shapes = Object.values(batch).map(({ shape }) => shape);
      return { id: batch.shape, halves: batch.dtype.reshape([batch.dtype.shape[0], 2]), none: batch.none };
    });
    const none = new Uint8Array(0);
    const results = ids.map((id) =>
      batcher.run({ shape: BigInt64Array.of(BigInt(id)), dtype: Float32Array.of(1, 2 ** id), none }),
    );
    expect(await Promise.all(results)).toEqual(
      ids.map((id) => ({
        id: BigInt64Array.of(BigInt(id)),
        halves: Uint16Array.of(0x3c00, 0x3c00 + 0x400 * id),
        none,
      })),
    );
    const size = count === 1 ? 1 : 4;
    expect(shapes).toEqual([[size], [size, 1, 2], [size, 0]]);
  });
});

describe('a request is refused alone', () => {
  const NAMED = { a: PAIR, b: PAIR };
  test.each([
    [
      PAIR,
      new Int32Array(3),
      /input of the batcher 'echo' must be Int32Array\(2\), for int32 \[2\].*Int32Array\(3\)/,
    ],
    [PAIR, new Float32Array(2), /Int32Array\(2\).*but got Float32Array\(2\)/],
    [PAIR, [1, 2], /but got \[ 1, 2 \]/],
    [PAIR, undefined, /but got undefined/],
    [NAMED, { a: pair(1) }, /input 'b' .* but got undefined/],
    [NAMED, { a: pair(1), b: new Int32Array(1) }, /input 'b' .* but got Int32Array\(1\)/],
    [NAMED, { a: pair(1), b: pair(1), c: pair(1) }, /no input 'c' in the batcher 'echo'. It takes a, b/],
    [NAMED, pair(1), /an object with a, b, but got Int32Array\(2\)/],
    [NAMED, null, /an object with a, b, but got null/],
  ])('%#: if it does not fit the input', async (input, bad, message) => {
    const batcher = echo(input);
    const good = (id) => (input === PAIR ? pair(id) : { a: pair(id), b: pair(-id) });
    const [before, refused, after] = [good(1), bad, good(2)].map((request) => batcher.run(request));
    await expectRejection(refused, 'INVALID_ARGUMENT', message);
    expect([await before, await after]).toEqual([good(1), good(2)]);
  });

  test.each([
    [{ signal: true }, /signal must be an AbortSignal/],
    [{ priority: 1 }, /batcher.run has no option 'priority'/],
    [null, /must be an object/],
  ])('for the options %j', async (options, message) => {
    await expectRejection(echo(PAIR).run(pair(1), options), 'INVALID_ARGUMENT', message);
  });
});

test.each([
  [
    'too few rows',
    (batch) => batch.rows(0, 3),
    /output of the batcher 'echo' .* batch's size, 4, but got \[ 3, 2 \]/,
  ],
  ['flat data, later', async (batch) => batch.reshape([8]), /batch's size, 4, but got \[ 8 \]/],
  [
    'no axis',
    (_, scope) => ({ sum: scope.data({ dtype: 'int32', shape: [] }) }),
    /output 'sum' .* but got \[\]/,
  ],
  ['nothing', () => {}, /must be data, or an object of data, but got undefined/],
  ['an access', (batch) => batch.read(), /must be data, or an object of data/],
  ['an array', (batch) => batch.get(), /but got Int32Array\(8\)/],
  ['a number among its data', (batch) => ({ batch, count: 3 }), /output 'count' .* must be data, but got 3/],
])('a callback that returns %s fails its batch', async (_, callback, message) => {
  const batcher = echo(PAIR, callback);
  await Promise.all(
    [1, 2, 3].map((id) => expectRejection(batcher.run(pair(id)), 'INVALID_ARGUMENT', message)),
  );
});

test.each([
  [{ input: undefined }, /input of the batcher must be \{ dtype, shape \}, or an object of those/],
  [{ input: {} }, /or an object of those, but got \{\}/],
  [{ input: { shape: [2] } }, /In the input of the batcher: dtype must be one of/],
  [{ input: { dtype: 'int32' } }, /shape must be an array/],
  [{ input: { ...PAIR, fill: 0 } }, /has no option 'fill'/],
  [{ input: { a: PAIR, b: { ...PAIR, shape: [-1] } } }, /In the input 'b' of the batcher: shape must be/],
  [{ input: { a: 2 } }, /input 'a' of the batcher must be an object/],
  [{ maxBatch: undefined }, /maxBatch must be an integer of at least 1/],
  [{ maxBatch: 0 }, /maxBatch must be an integer of at least 1/],
  ...[-1, Number.NaN, 2 ** 31, '1'].map((maxDelayMs) => [
    { maxDelayMs },
    /maxDelayMs must be a number from 0/,
  ]),
  [{ queueLimit: 3 }, /queueLimit, which must hold a full batch, must be an integer of at least 4/],
  [{ priority: 0.5 }, /priority must be an integer/],
  [{ name: 1 }, /name must be a string/],
  [{ depth: 1 }, /scheduler.batcher has no option 'depth'/],
])('no batcher is made with %o', (options, message) => {
  const scheduler = newScheduler();
  expectThrow(
    () => scheduler.batcher({ input: PAIR, maxBatch: 4, ...options }, same),
    'INVALID_ARGUMENT',
    message,
  );
  expect(scheduler.runtime.batchers.open.size).toBe(0);
});

test('no batcher is made without a callback', () => {
  expectThrow(() => echo(PAIR, null), 'INVALID_ARGUMENT', /callback must be a function/);
});
