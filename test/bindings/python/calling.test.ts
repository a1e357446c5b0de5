import { readdirSync } from 'node:fs';
import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import { Python } from 'execplace/python';
import { describe, expect, test } from 'vitest';
import { counter, expectRejection, expectThrow, host, newScheduler, read } from '../../support/fixtures.js';
import { hasPackages, importFile } from '../../support/python.js';

describe.skipIf(!hasPackages('numpy'))('with Python', async () => {
  const calling = hasPackages('numpy') && (await importFile(new URL('calling.py', import.meta.url)));

  describe('keyword arguments', () => {
    test('reach a call and a body, and a plain object stays a dict', async () => {
      const values = [1, { a: 2 }, Python.keywords({ b: [3], 'c d': undefined })];
      const expected = [[1, { a: 2 }], { b: [3], 'c d': null }];
      expect(await calling.call('arguments', ...values)).toEqual(expected);
      expect(await calling.call('arguments', { a: 2 })).toEqual([[{ a: 2 }], {}]);
      const body = (await calling.body('arguments')).with(...values);
      for (const place of [host, ExecPlace.device(0)])
        expect(await newScheduler().on(place).run([], body).done).toEqual(expected);
    });

    test('reach a body each time that it repeats', async () => {
      const scheduler = newScheduler();
      const x = counter(scheduler);
      const shift = (await calling.body('shift', { tensors: 'numpy' })).with(Python.keywords({ by: 5 }));
      for (let i = 0; i < 3; i++) scheduler.on(host).run([x.readWrite()], shift);
      expect(await read(x)).toBe(15);
    });

    test('must be a plain object, and come last', async () => {
      for (const values of [undefined, [1], new Map()])
        expectThrow(() => Python.keywords(values), 'INVALID_ARGUMENT', /must be a plain object/);
      const [keywords, body] = [Python.keywords({ a: 1 }), await calling.body('arguments')];
      for (const values of [[keywords, 1], [[keywords]], [keywords, keywords]]) {
        const message = /keyword arguments \(a\).*must be the last value/;
        await expectRejection(calling.call('arguments', ...values), 'INVALID_ARGUMENT', message);
        expectThrow(() => body.with(...values), 'INVALID_ARGUMENT', message);
      }
    });
  });

  describe('a typed array', () => {
    test.each([
      ['int8', Int8Array.of(9, -1)],
      ['uint8', Uint8ClampedArray.of(9, 255)],
      ['int16', Int16Array.of(9, -1)],
      ['uint16', Uint16Array.of(9, 65535)],
      ['int32', Int32Array.of(9, -1)],
      ['uint32', Uint32Array.of(9, 2 ** 31)],
      ['int64', BigInt64Array.of(9n, -(2n ** 60n))],
      ['uint64', BigUint64Array.of(9n, 2n ** 63n)],
      ['float32', Float32Array.of(9, 0.5)],
      ['float64', Float64Array.of(9, 0.1)],
    ])('arrives as a writable NumPy array of %s', async (dtype, array) => {
      expect(await calling.call('describe', array.subarray(1))).toEqual([dtype, [array[1]]]);
      expect(await calling.call('describe', array.subarray(2))).toEqual([dtype, []]);
    });

    test('is copied when a body takes it', async () => {
      const array = Float32Array.of(1, 2);
      const body = (await calling.body('describe')).with(array);
      array.fill(0);
      expect(await newScheduler().on(host).run([], body).done).toEqual(['float32', [1, 2]]);
    });

    test('needs NumPy, and a loan beside it is let go if that is missing', async () => {
      const scheduler = newScheduler({ hostMemoryLimit: 2 ** 22 });
      const builtins = await importFile('builtins');
      const execute = (source) => builtins.call('exec', `import sys; ${source}`, {});
      await execute('sys.modules["hidden"], sys.modules["numpy"] = sys.modules["numpy"], None');
      try {
        for (let i = 0; i < 8; i++) {
          using x = scheduler.data({ dtype: 'int32', shape: [2 ** 18], fill: 0 });
          using loan = await scheduler.lend(x.read(DataPlace.host()));
          await expectRejection(
            calling.call('arguments', Int32Array.of(1), loan),
            'UNSUPPORTED',
            /has numpy/,
          );
        }
      } finally {
        await execute('sys.modules["numpy"] = sys.modules.pop("hidden")');
      }
    });
  });

  describe('an async function', () => {
    test('is run to its result or its exception, on a loop that later calls share', async () => {
      expect(await calling.call('later', 1, Python.keywords({ a: 2 }))).toEqual([[1], { a: 2 }]);
      await expectRejection(calling.call('fail'), 'TASK_FAILED', /ValueError: no good\n[\s\S]*in fail/);
      expect(await calling.call('finish', await calling.call('start'))).toEqual([[1], {}]);
    });

    test('has its loans and tensors until it ends', async () => {
      const scheduler = newScheduler();
      const x = counter(scheduler);
      const loan = await scheduler.lend(x.readWrite(DataPlace.host()));
      await calling.call('increment', loan);
      loan.close();
      for (const tensors of [undefined, 'numpy']) {
        const increment = await calling.body('increment', { tensors });
        for (const _ of [1, 2]) scheduler.on(host).run([x.readWrite()], increment);
      }
      expect(await read(x)).toBe(5);
    });

    test("is a body at any place, and its loop goes with the body's thread", async () => {
      const later = (await calling.body('later')).with(1);
      const use = async () => {
        const scheduler = new Scheduler();
        for (const place of [host, ExecPlace.device(0)])
          expect(await scheduler.on(place).run([], later).done).toEqual([[1], {}]);
        await scheduler.close();
        return readdirSync('/proc/self/fd').length;
      };
      const open = await use();
      expect(await use()).toBeLessThanOrEqual(open);
    });
  });
});
