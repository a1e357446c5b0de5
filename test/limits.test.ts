// Lists and texts of absurd sizes are refused before they are copied, and large ones take linear time.
import { DataPlace, ExecPlace, Kernel } from 'execplace';
import { report, sweep } from 'execplace/lab';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encode } from '../src/bindings/python/wire.js';
import { parametersIn } from '../src/work/kernels/ptx.js';
import { counter, expectRejection, expectThrow, host, newScheduler } from './support/fixtures.js';
import { resultOf } from './tools/lab/results.js';

const device = ExecPlace.device(0);

/** An array that is far too long. Reading an element fails the test. */
const endless = new Proxy(Array(2 ** 28), {
  get(target, key) {
    if (typeof key === 'string' && /^\d/.test(key)) throw new Error('The array was read');
    return Reflect.get(target, key);
  },
  has() {
    throw new Error('The array was searched');
  },
});
const text = (length: number) => 'x'.repeat(length);
const keys = (count: number, value: unknown) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`a${index}`, value]));
const compile = (parts) =>
  Kernel.compile({ name: 'k', params: [], source: '__global__ void k() {}', ...parts });
const load = (image) => Kernel.load({ name: 'k', params: [], image });

test.each([
  ['a shape', (s) => s.data({ dtype: 'int8', shape: endless }), /at most 1024 axes/],
  ["an array's shape", (s) => s.data(new Int8Array(1), { shape: endless }), /at most 1024 axes/],
  ['an adopted shape', (s) => s.adopt({ pointer: 8n, dtype: 'int8', shape: endless }), /at most 1024 axes/],
  ["a loop's shape", (s) => s.on(host).parallelFor(endless, {}, ''), /up to three/],
  ["a loop's arguments", (s) => s.on(host).parallelFor(1, keys(4097, 1), ''), /at most 4096 arguments/],
  ["an argument's name", (s) => s.on(host).parallelFor(1, { [text(4097)]: 1 }, ''), /at most 4096 char/],
  ["a loop's body", (s) => s.on(host).parallelFor(1, {}, text(2 ** 28)), /at most 67108864 characters/],
  ['accesses', (s) => s.on(host).run(endless, () => {}), /at most 1048576 accesses/],
  ['a name', (s) => s.on(host, { name: text(2 ** 28) }), /at most 1048576 characters/],
  ['the sizes of a split', () => device.split(endless), /sizes, one for each SM/],
  ['params', () => compile({ params: endless }), /at most 32764 entries/],
  ['options', () => compile({ options: endless }), /at most 65536 strings/],
  ['headers', () => compile({ headers: keys(65537, '') }), /at most 65536 files/],
  ['a source', () => compile({ source: text(2 ** 28) }), /at most 67108864 characters/],
  ['all headers together', () => compile({ headers: keys(65, text(2 ** 20)) }), /with its headers/],
  ['an image', () => load(new ArrayBuffer(2 ** 28 + 1)), /at most 268435456 bytes/],
  ['an image as text', () => load(text(2 ** 28 + 1)), /at most 268435456 characters/],
  ['a list for Python', () => encode([endless], () => undefined), /at most 16777216 items/],
  ['texts for Python', () => encode(Array(257).fill(text(2 ** 20)), () => undefined), /268435456 characters/],
  ["a sweep's sizes", () => sweep({ urgent() {}, bulk() {} }, { sms: endless }), /at most 1024 sizes/],
  ["a result's trials", () => report({ ...resultOf(), trials: endless }), /at most 1026 trials/],
  ['an object in a message', (s) => s.on(keys(100_000, 1)), /^.{100,3000}$/s],
])('%s: too large is refused, and nothing changes', async (_, misuse, message) => {
  const scheduler = newScheduler();
  const before = scheduler.stats();
  await expectRejection((async () => misuse(scheduler))(), 'INVALID_ARGUMENT', message);
  expect([scheduler.stats(), `${scheduler.token()}`]).toEqual([before, 'token #1']);
});

test('a shape may have 1,024 axes, and a task 100,000 accesses', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: Array(1024).fill(1) });
  const tokens = Array.from({ length: 100_000 }, () => scheduler.token().write());
  expect(await scheduler.on(host).run([x.read(), ...tokens], (views) => views.length).done).toBe(100_001);
});

test("the axes of a loop's data are limited in all", () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: Array(1024).fill(1) });
  expectThrow(
    () => scheduler.on(host).parallelFor(1, keys(5, x.read()), ''),
    'INVALID_ARGUMENT',
    /4096 axes/,
  );
});

/** How often `submit` reads the `data` of an access, for each of the accesses that it is given. */
function readsPerAccess(accesses, submit): number {
  let reads = 0;
  for (const access of accesses) {
    const { data } = access;
    const get = () => {
      reads++;
      return data;
    };
    Object.defineProperty(access, 'data', { get });
  }
  submit(accesses);
  return reads / accesses.length;
}

test('accesses that name a data place are not compared in pairs', () => {
  const scheduler = newScheduler();
  const tiles = counter(scheduler, { shape: [2000] }).tiles(2000);
  const accesses = tiles.map((tile) => tile.readWrite(DataPlace.host()));
  expect(readsPerAccess(accesses, (all) => scheduler.on(host).run(all, () => {}))).toBeLessThan(100);
});

test("nor are a loop's tokens", () => {
  const scheduler = newScheduler();
  const accesses = Array.from({ length: 5000 }, () => scheduler.token().write());
  const submit = (all) =>
    scheduler.on(host).parallelFor(1, Object.fromEntries(all.map((access, at) => [`t${at}`, access])), '');
  expect(readsPerAccess(accesses, submit)).toBeLessThan(100);
});

test('rows that a task writes in one data place and uses in another are found among any others', () => {
  const scheduler = newScheduler();
  const x = counter(scheduler, { shape: [12] });
  const use = fc.record({
    first: fc.nat(8),
    rows: fc.nat(4),
    mode: fc.constantFrom('read', 'write'),
    at: fc.constantFrom(undefined, DataPlace.host(), DataPlace.managed()),
  });
  const conflicts = (a, b) =>
    Math.max(a.first, b.first) < Math.min(a.first + a.rows, b.first + b.rows) &&
    (a.at === DataPlace.managed()) !== (b.at === DataPlace.managed()) &&
    (a.mode === 'write' || b.mode === 'write');
  const submitter = scheduler.on(host);
  fc.assert(
    fc.property(fc.array(use, { maxLength: 6 }), (uses) => {
      const accesses = uses.map(({ first, rows, mode, at }) =>
        x.tiles([first, rows, 12 - first - rows])[1][mode](at),
      );
      const check = () => submitter.check(submitter.jobToRun(accesses, () => {}));
      if (!uses.some((a) => uses.some((b) => conflicts(a, b)))) check();
      else expectThrow(check, 'INVALID_ARGUMENT', /also uses it in/);
    }),
    { numRuns: 2000 },
  );
});

// A scan that is quadratic in these lengths would take hours.
test('damaged images are scanned once', async () => {
  for (const part of ['/* ', '.entry k ', '.entry k( ', ' '])
    expect(parametersIn(`.entry k${part.repeat(2 ** 20)}`, 'k')).toBeUndefined();
  await expectRejection(load(`${'\0'.repeat(2 ** 22)}x`), 'INVALID_ARGUMENT', /no NUL/);
});
