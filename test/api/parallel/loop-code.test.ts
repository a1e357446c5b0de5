// What a loop's code may use: the usual names, a preamble and headers.
import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { callsDuring, isSimulated } from '../../support/driver.js';
import {
  counter,
  expectRejection,
  expectThrow,
  host,
  newScheduler,
  read,
  split,
} from '../../support/fixtures.js';
import { checkKernelsWithNvrtc } from '../../support/nvrtc.js';

checkKernelsWithNvrtc();

const device = ExecPlace.device(0);

/** Runs a loop of one iteration that works out each expression, and compares their values. */
async function expectValues(place, expected, args = {}, options = {}, start = '') {
  const scheduler = newScheduler();
  const out = scheduler.data({ dtype: 'float64', shape: [expected.length] });
  const [x, h] = ['float32', 'float16'].map((dtype) => scheduler.data({ dtype, shape: [1], fill: 3 }).read());
  const body = start + expected.map(([source], at) => `out[${at}] = ${source};`).join('\n');
  await scheduler.on(place).parallelFor(1, { out: out.write(), x, h, ...args }, body, options).done;
  const values = await out.get();
  expect(expected.map(([source], at) => [source, values[at]])).toEqual(expected);
}

test.each([
  ['a GPU', device],
  ['the host', host],
])('the maths takes any mix of types, and the usual names exist, at %s', (_, place) =>
  expectValues(
    place,
    [
      ['round(pow(x[i], a))', 9],
      ['x[max(i - 1, 0)]', 3],
      ['min(x[i], 2) + max(h[i], a) + fmax(h[i], 0)', 8],
      ['sqrt(i + 16) + fma(x[i], a, 1) + isnan(i)', 11],
      ['round(pow(i + 4097, 2))', 4097 ** 2],
      ['abs(7u) + abs(i - 2) + abs(-h[i])', 12],
      ['min(i + (1LL << 60) + 1, SIZE_MAX) % 2', 1],
      ['100 * sizeof pow(x[i], i) + 10 * sizeof pow(x[i], a) + sizeof exp(h[i])', 484],
      ['M_PI + M_SQRT1_2', Math.PI + Math.SQRT1_2],
      ['-INFINITY', -Infinity],
      ['NAN', Number.NaN],
      ['FLT_MAX', (2 - 2 ** -23) * 2 ** 127],
      ['uint8_t(257) + int16_t(-1) + sizeof(uint64_t)', 8],
      ['0.0 + INT_MIN + UINT32_MAX + INT8_MIN', 2 ** 31 - 1 - 128],
    ],
    { a: 2 },
  ),
);

test('an argument, a variable or a helper hides a usual name', () =>
  expectValues(
    device,
    [
      ['M_PI + uint8_t + max', 6],
      ['NAN + INFINITY', 9],
      ['M_E + sizeof(int64_t) + sizeof(int8_t) + twiceE()', 10 + 8 + 4 + 20],
      ['M_LN2 + INT_MAX', 50],
      ['min(make_int2(1, 2), make_int2(3, 0)).y + min(i + 1, 2.5)', 1],
      ['fmin(1, 2)', 77],
      ['root()', Math.SQRT2],
    ],
    { M_PI: 1, uint8_t: 2, max: 3 },
    {
      preamble: `#include "own.h"
        constexpr float M_E = 10;
        typedef long int64_t;
        struct int8_t { int wide; };
        #define M_LN2 20
        __device__ float twiceE() { return 2 * M_E + sizeof(int64_t) - 8; }
        __device__ int2 min(int2 a, int2 b) { return make_int2(min(a.x, b.x), min(a.y, b.y)); }
        template <class T> __device__ T fmin(T, T) { return 77; }
        // M_SQRT2 = 1.41
        __device__ double root() { return M_SQRT2; }`,
      headers: { 'own.h': 'constexpr int INT_MAX{30};' },
    },
    'const float NAN = 4;\n#define INFINITY 5\n',
  ));

test("a preamble may include CUDA's and C's headers, and its macros stay out of the generated code", () =>
  expectValues(
    device,
    [
      ['float(squared(__half(h[i]))) + h[i] * h[i]', 18],
      ['round(pow(x[i], a)) + x[max(i - 1, 0)] + sqrt(i + 4)', 14],
      ['M_PI', Math.PI],
      ['NAN + low(258) + block', 1 + 2 + 16],
    ],
    { a: 2, NAN: 1 },
    {
      preamble: `#include <cuda_fp16.h>
        #include <math.h>
        #include <stdint.h>
        #define block 16
        __device__ __half squared(__half x) { return __hmul(x, x); }
        __device__ uint8_t low(int64_t x) { return x; }`,
    },
  ));

test('the preamble serves a reduction in a grid and at a choice, and is part of what is compiled', async () => {
  const scheduler = newScheduler();
  const places = await split([16, 'rest']);
  const total = counter(scheduler);
  const sum = async (executor, step) => {
    const args = { total: total.reduce({ combine: 'add(a, b)', identity: 0 }) };
    executor.parallelFor(1000, args, 'total += STEP;', {
      preamble: '#include "step.h"\n__device__ int add(int a, int b) { return a + b; }',
      headers: { 'step.h': `#define STEP ${step}` },
    });
    return read(total);
  };
  expect([await sum(scheduler.grid(places), 1), await sum(scheduler.on(places), 2)]).toEqual([1000, 2000]);
});

describe("a loop's name", () => {
  test("is in its errors in place of the executor's, and they count the lines of the preamble", async () => {
    const scheduler = newScheduler();
    for (const place of [device, host]) {
      const executor = scheduler.on(place, { name: 'general' });
      const loop = (name) => executor.parallelFor(1, {}, '', { name, preamble: '\nnonsense x;' }).done;
      await expectRejection(loop('own'), 'COMPILE_FAILED', /'own'[\s\S]*\bpreamble(:2:|\(2\)).*nonsense/);
      await expectRejection(loop(undefined), 'COMPILE_FAILED', /'general'/);
    }
  });

  test.skipIf(!isSimulated)('makes no new kernel', async () => {
    const gpu = newScheduler().on(device);
    const loops = () => Promise.all(['a', 'b'].map((name) => gpu.parallelFor(1, {}, '', { name }).done));
    expect(await callsDuring(['cuLibraryLoadData'], loops)).toEqual([1]);
  });
});

test.each([
  [null, /options of parallelFor must be an object/],
  [{ options: [] }, /no option 'options'/],
  [{ preamble: 1 }, /preamble must be a string/],
  [{ headers: ['a.h'] }, /headers must be an object/],
  [{ headers: { 'a.h': 1 } }, /header 'a.h' must be a string/],
  [{ name: 1 }, /name must be a string/],
])('the options %j are refused', (options, message) => {
  expectThrow(() => newScheduler().on(device).parallelFor(1, {}, '', options), 'INVALID_ARGUMENT', message);
});
