// What is proved from a loop's tokens, and what is doubted.
import { expect, test } from 'vitest';
import { factsOf } from '../../../src/work/loops/body-facts.js';

const array = (name) => ({ kind: 'data', name });

function ownArraysOf(body, more = {}) {
  const facts = factsOf({ body, preamble: '', rank: 1, parameters: [array('x'), array('y')], ...more });
  return facts && [...facts.ownArrays].join('');
}

test.each([
  'y[i] = x[i];',
  'y (i) = x [ /* x[0] */ i ]; // x[1]',
  'if (i > 3 && x[i] < 0) return; else y[i] += x[i] * i;',
  'const float a = x[i], b = a * i; y[i] = sinf(float(i)) + (float)i + static_cast<float>(i) + b;',
  'y[i] = min(x[i], i) + x.extent(0) + (i & 1) + ((i >> 1) & 0xff) + (x[i] & y[i]);',
  'y[i] = ((x[i] >> 4) & (16 - 1)) + ((x[i] + 1) & ~3) + CUTOFF + make_float2(1, 2).x; // why??',
  'float s, c; sincosf(x[i], &s, &c); if (int n = 2; n < i) y[i] += 1e-3f * s;',
  'float taps[2] = {x[i], 0}; y[i] = i % 2 ? taps[0] : taps[1];',
])('each array is used only at the own element in: %s', (body) => {
  expect(ownArraysOf(body)).toBe('xy');
});

test.each([
  'y[i] = x[i + 1];',
  'y[i] = x[i] + x[0];',
  'y[i] = x[j];',
  'y[i] = x[ii];',
  'y[i] = x.data[i];',
  'auto all = x; y[i] = all[0];',
  'y[i] = (&x[i])[1];',
  'y[i] = *((const float*)&x[i] + 1);',
  'y[i] = atomicAdd(&x(i), 1);',
])('x is not in: %s', (body) => {
  expect(ownArraysOf(body)).toBe('y');
});

test('with more indices, the own element has them all, in order', () => {
  expect(ownArraysOf('y(i, j) = x(i, j);', { rank: 2 })).toBe('xy');
  expect(ownArraysOf('y(i, j) = x(j, i);', { rank: 2 })).toBe('y');
  expect(ownArraysOf('y(i, j) = x[i];', { rank: 2 })).toBe('y');
  expect(ownArraysOf('y(i, j, k) = x(i, j);', { rank: 3 })).toBe('y');
  expect(ownArraysOf('y[0] = x[0];', { rank: 0 })).toBe('');
});

test.each([
  'for (int n = 0; n < 2; n++) y[i] = 0;',
  'if (int i = 1; i) y[i] = 0;',
  '{ int a = f(1, 2), i = 0; y[i] = a; }',
  '{ unsigned long (i) = 0; y[i] = 0; }',
  'if (int (i) = 1) y[i] = 0;',
  '{ __int128 (i) = 0; y[i] = 0; }',
  '{ size_t i{0}; y[i] = 0; }',
  '{ Other a, i; y[i] = 0; }',
  '{ auto [a, i] = make_int2(0, 0); y[i] = 0; }',
  '[&, i = 0] { y[i] = 0; }();',
  '[=](int i) { y[i] = 0; }(0);',
  '{ typedef int T; T (i) = 0; y[i] = 0; }',
  '{ enum { i }; y[i] = 0; }',
  'const float& r = x[i]; y[i] = (&r)[1];',
  'const float a = 0, &r = x[i];',
  'const float (&r) = x[i];',
  'auto&& r = x[i];',
  'y[i] = (&(x[i]))[1];',
  'y[i] = (&min(x[i], x[i]))[1];',
  'y[i] = ((const float2&)x[i]).y;',
  'y[i] = reinterpret_cast<const float2&>(x[i]).y;',
  'y[i] = __builtin_addressof(x[i])[1];',
  'y[i] = (bitand x[i])[1];',
  '#define i 0\ny[i] = 0;',
  '%:define i 0\ny[i] = 0;',
  'y[i] = 0; // \\\n /* \n y[0] = 1; // */',
  'y[i] = "/*"[0]; y[0] = "*/"[0];',
  'static int count; y[i] = count++;',
  '__shared__ float tile[256]; y[i] = tile[0];',
  'y[i] = threadIdx.x;',
  'y[i] = __shfl_down_sync(~0u, x[i], 1);',
  'y[i] = 0; } __device__ void other() {',
])('nothing is proved of: %s', (body) => {
  expect(ownArraysOf(body)).toBeUndefined();
});

test('a preamble may have functions and constants, and nothing else', () => {
  const withPreamble = (preamble) => ownArraysOf('y[i] = f(x[i]);', { preamble });
  const plain = `constexpr float a = 2 * 3; __device__ const float taps[] = {1, 2};
    static __device__ float f(float v) { const int i = v > 0; v *= taps[i]; return v; }`;
  expect(withPreamble(plain)).toBe('xy');
  for (const preamble of [
    '#define x y',
    '__device__ float f(const float& v) { return (&v)[1]; }',
    '__device__ int calls;',
    '__device__ int calls[] = {1};',
    '__device__ const float* last;',
    `${plain} __device__ int calls;`,
    '__device__ float f(float) { static int calls; return calls++; }',
  ])
    expect(withPreamble(preamble), preamble).toBeUndefined();
});

test('a token, memory with two names, or an unusual combiner is a doubt too', () => {
  const body = 'y[i] = 0;';
  expect(ownArraysOf(body, { hasAliases: true })).toBeUndefined();
  expect(ownArraysOf(body, { parameters: [{ kind: 'token', name: 't' }] })).toBeUndefined();
  const reduction = { kind: 'reduction', name: 't', combine: 'a + threadIdx.x' };
  expect(ownArraysOf(body, { parameters: [reduction] })).toBeUndefined();
});
