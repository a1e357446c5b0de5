import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Python } from 'execplace/python';
import fc from 'fast-check';
import koffi from 'koffi';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { counter, expectRejection, host, newScheduler, read, until } from '../../support/fixtures.js';
import { hasPackages, importFile, pythonPath } from '../../support/python.js';

describe.skipIf(!hasPackages('numpy'))('with Python', async () => {
  const plain = hasPackages('numpy') && (await importFile(new URL('plain.py', import.meta.url)));
  const evaluate = (source) => plain.call('evaluate', source);

  test.each([
    [undefined, 'None'],
    [true, 'True'],
    [3, '3'],
    [0.5, '0.5'],
    [-0, '-0.0'],
    [Number.NaN, 'nan'],
    [-Infinity, '-inf'],
    [-(2n ** 64n), '-18446744073709551616'],
    ['"); import os #\n\0\ud800é', String.raw`'"); import os #\n\x00\ud800\xe9'`],
    [Buffer.from('abc').subarray(1), "b'bc'"],
    [[1, [null]], '[1, [None]]'],
    [{ object: 1, int: { loan: [] } }, "{'object': 1, 'int': {'loan': []}}"],
  ])('%o arrives as %s', async (value, shown) => {
    expect(await plain.call('show', value)).toBe(shown);
  });

  test('any plain value comes back as it went', async () => {
    const huge = fc.bigInt({ min: 2n ** 53n, max: 2n ** 80n });
    const values = [fc.constant(null), fc.boolean(), fc.double(), huge, fc.string({ unit: 'binary' })];
    await fc.assert(
      fc.asyncProperty(fc.anything({ values }), async (value) => {
        // A whole number beyond 2 ** 53 is an int in Python, and so comes back as a bigint.
        const text = (whole) =>
          JSON.stringify(whole, (_, each) =>
            ['number', 'bigint'].includes(typeof each) ? `#${Number(each)}` : each,
          );
        expect(text(await plain.call('echo', value))).toBe(text([value]));
      }),
    );
    expect(await plain.call('echo', 2n ** 70n + 1n, -(2n ** 70n), 5n, -0)).toEqual([
      2n ** 70n + 1n,
      -(2n ** 70n),
      5,
      -0,
    ]);
  });

  test("tuples, NumPy's scalars and odd keys come back as plain values", async () => {
    expect(await evaluate('(numpy.int8(1), numpy.float32(0.5), numpy.bool_(1), bytearray(b"a"))')).toEqual([
      1,
      0.5,
      true,
      Buffer.from('a'),
    ]);
    expect(Object.keys(await evaluate('{"__proto__": {"polluted": 1}}'))).toEqual(['__proto__']);
  });

  test('all else stays in Python, behind a handle that lasts until it is closed or collected', async () => {
    const alive = () => evaluate('len(Counter.alive)');
    const first = await plain.call('Counter', 5);
    expect(String(first)).toBe('the Python Counter');
    expect([await first.call('add', 2), await first.get('value')]).toEqual([7, 7]);
    const [again] = await plain.call('echo', first);
    const pending = first.call('add', 1);
    first.close();
    first.close();
    expect([await pending, await again.get('value'), await alive()]).toEqual([8, 8, 1]);
    await expectRejection(first.get('value'), 'CLOSED');
    again.close();
    expect(await alive()).toBe(0);

    await plain.call('Counter', 0).then(() => {});
    await vi.waitUntil(() => gc() ?? alive().then((count) => count === 0), 10_000);
  });

  test('what cannot cross is refused', async () => {
    const cycle = [];
    cycle.push(cycle);
    for (const value of [() => {}, Symbol(), new Map(), new Date(), new ArrayBuffer(1), [{ deep: /a/ }]])
      await expectRejection(
        plain.call('echo', value),
        'INVALID_ARGUMENT',
        /A value for Python must be null, a/,
      );
    await expectRejection(plain.call('echo', cycle), 'INVALID_ARGUMENT', /no cycle/);
    await expectRejection(plain.call(5), 'INVALID_ARGUMENT', /name must be a string/);
    await expectRejection(evaluate('(a := [], a.append(a))'), 'TASK_FAILED', /RecursionError/);
  });

  test("an exception carries Python's traceback, and none of the bridge's frames", async () => {
    const error = await expectRejection(
      plain.call('outer'),
      'TASK_FAILED',
      /'outer'.*failed: ValueError: no good\n/,
    );
    expect(error.message).toMatch(/Traceback.*\n.*plain.py.*in outer\n[\s\S]*plain.py.*in inner\n/);
    expect(error.message).not.toContain('execplace_bridge');
    expect(error.cause).toMatchObject({ name: 'ValueError', message: 'no good' });
    await expectRejection(plain.call('absent'), 'TASK_FAILED', /AttributeError.*absent/);
    await expectRejection(evaluate('sys.exit(3)'), 'TASK_FAILED', /SystemExit: 3/);
  });

  test('a missing package or file is named, with the remedy', async () => {
    const python = await Python.open({ path: pythonPath });
    const error = await expectRejection(
      python.import('no_such_package.part'),
      'UNSUPPORTED',
      /has no_such_package with/,
    );
    expect(error.message).toContain(`${python.executable} -m pip`);
    await expectRejection(python.import('absent.py'), 'TASK_FAILED', /no file .*absent.py/);
    await expectRejection(python.import(new URL('https://localhost/a.py')), 'INVALID_ARGUMENT');
  });

  test("a file is run once, finds its neighbours, and takes no other module's name", async () => {
    const python = await Python.open({ path: pythonPath });
    const folder = mkdtempSync(join(tmpdir(), "execplace 'é "));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const write = (name, text) => {
      writeFileSync(join(folder, name), text);
      return join(folder, name);
    };
    write('beside.py', 'runs = []');
    const path = write(
      'colorsys.py',
      '\ufeffimport beside\r\nbeside.runs.append(1)\r\nruns = beside.runs\r\n',
    );
    await python.import(path);
    expect(await (await python.import(path)).get('runs')).toEqual([1]);
    expect(await (await python.import('colorsys')).call('rgb_to_hsv', 1, 0, 0)).toEqual([0, 1, 1]);

    await expectRejection(
      python.import(write('broken.py', 'def f(:')),
      'TASK_FAILED',
      /SyntaxError.*broken.py[\s\S]*line 1/,
    );
    expect(await (await python.import(write('broken.py', 'is_mended = True'))).get('is_mended')).toBe(true);
  });

  test('JavaScript goes on, and can call, submit and close, while Python holds the GIL', async () => {
    const scheduler = newScheduler();
    const [handle, body] = [await plain.call('Counter', 0), await plain.body('axpy', { tensors: 'numpy' })];
    const word = new Int32Array(new SharedArrayBuffer(4));
    const hogging = plain.call('hog', koffi.address(word));
    await until(() => word[0] === 1);

    const [x, y] = [counter(scheduler, { fill: 2 }), counter(scheduler)];
    const later = [
      plain.call('echo', 1),
      scheduler.on(host).run([x.read(), y.readWrite()], body.with(3)).done,
    ];
    handle.close();
    gc();
    expect(await read(x)).toBe(2);
    word[0] = 2;
    expect([await hogging, ...(await Promise.all(later))]).toEqual([2, [1], 6]);
  });
});
