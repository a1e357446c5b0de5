import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { census, driverPath, isSimulated } from '../../support/driver.js';
import {
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newLatch,
  newScheduler,
  one,
  openGpuPlaces,
  read,
  split,
  stepped,
} from '../../support/fixtures.js';
import { foreignWords, hold, neighbour, step } from '../../support/neighbour.js';
import { hasPackages, importFile } from '../../support/python.js';

const device = ExecPlace.device(0);

describe.skipIf(!hasPackages('numpy'))('with Python', async () => {
  const plain = hasPackages('numpy') && (await importFile(new URL('plain.py', import.meta.url)));
  const evaluate = (source) => plain.call('evaluate', source);
  const numpyBody = (name) => plain.body(name, { tensors: 'numpy' });
  beforeEach(async () => {
    await plain.call('open_driver', driverPath);
    await plain.call('execute', 'kept.clear(); entered.clear(); opened.clear()');
  });

  /** Resolves once a body is blocked at the place, with what lets it go. */
  async function linger(executor) {
    const open = () => evaluate('opened.set()');
    onTestFinished(open);
    executor.run([], await plain.body('linger'));
    await vi.waitUntil(() => evaluate('entered.is_set()'), 10_000);
    return open;
  }

  describe('a body at the host', () => {
    test('sees a tile as an array of its rows', async () => {
      const scheduler = newScheduler();
      const x = scheduler.data(Int32Array.of(1, 2, 3, 4));
      const [first, second] = x.tiles(2);
      const axpy = await numpyBody('axpy');
      scheduler.on(host).run([first.read(), second.readWrite()], axpy.with(10));
      scheduler.on(host).run([second.read(), first.readWrite()], axpy.with(1));
      scheduler.on(host).run([x.read(), x.readWrite()], axpy.with(1));
      expect(await x.get()).toEqual(Int32Array.of(28, 52, 26, 48));
    });

    test('tells apart views that start at one address and have as many rows', async () => {
      const scheduler = newScheduler();
      const x = scheduler.data(Int32Array.of(1, 1, 1, 1, 1, 1));
      const axpy = await numpyBody('axpy');
      for (const view of [x.rows(0, 2), x.reshape([3, 2]).rows(0, 2), x.reshape([2, 3])])
        scheduler.on(host).run([view.read(), view.readWrite()], axpy.with(1));
      expect(await x.get()).toEqual(Int32Array.of(8, 8, 4, 4, 2, 2));
    });

    test("works on the scheduler's memory, in its turn, and its result is the task's", async () => {
      const scheduler = newScheduler();
      const [x, y] = [scheduler.data(Int32Array.of(1, 2)), scheduler.data(Int32Array.of(10, 20))];
      const axpy = await numpyBody('axpy');
      const accesses = [x.read(), scheduler.token().write(), y.readWrite()];
      const first = scheduler.on(host).run(accesses, axpy.with(2));
      scheduler.on(device).launch(step, one, x.readWrite(), false, null, 100);
      const second = scheduler.on(host).run(accesses, axpy.with(1));
      expect([await first.done, await second.done, await y.get()]).toEqual([36, 138, Int32Array.of(112, 26)]);
    });

    test('gets tensors of every type and shape through both protocols, with no copy', async () => {
      const scheduler = newScheduler();
      const body = await plain.body('describe');
      const types = 'int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64'.split(' ');
      const shapes = [
        [[], 3],
        [[0, 2], []],
        [
          [2, 1],
          [[3], [3]],
        ],
      ];
      for (const [index, dtype] of types.entries()) {
        const [shape, values] = shapes[index % 3];
        const x = scheduler.data({ dtype, shape, fill: 3 });
        const common = { dtypes: Array(3).fill(dtype), shapes: Array(3).fill(shape), isShared: true, values };
        expect(await scheduler.on(host).run([x.read(), x.readWrite()], body).done).toEqual([
          { ...common, isWritable: false },
          { ...common, isWritable: true },
        ]);
      }
    });

    test('cannot write what it only reads, and its exception poisons only its outputs', async () => {
      const scheduler = newScheduler();
      const [x, y] = [counter(scheduler, { fill: 1 }), counter(scheduler)];
      const axpy = (await numpyBody('axpy')).with(1);
      await scheduler.on(host).run([y.read(), x.readWrite()], axpy).done;
      await expectRejection(
        scheduler.on(host).run([y.read(), x.read()], axpy).done,
        'TASK_FAILED',
        /read-only/,
      );

      const { done } = scheduler.on(host).run([x.read(), y.write()], await plain.body('outer'));
      const error = await expectRejection(
        done,
        'TASK_FAILED',
        /^Task #3 \('outer'\) failed: ValueError: no good\n/,
      );
      expect(error.cause.stack).toMatch(/plain.py.*in inner/);
      await expectRejection(y.get(), 'DEPENDENCY_FAILED', /no good/);
      expect(await read(x)).toBe(1);
    });

    test("may reshape its array without changing the next task's", async () => {
      const scheduler = newScheduler();
      const x = scheduler.data({ dtype: 'int8', shape: [2, 2], fill: 0 });
      await plain.call(
        'execute',
        'globals()["flatten"] = lambda x: [x.shape, x.resize(4, refcheck=False)][0]',
      );
      const flatten = await numpyBody('flatten');
      for (const _ of [1, 2])
        expect(await scheduler.on(host).run([x.readWrite()], flatten).done).toEqual([2, 2]);
    });

    test('that repeats sees the current memory of its data', async () => {
      const scheduler = newScheduler();
      const [x, y] = [scheduler.data(Int32Array.of(1)), scheduler.data(Int32Array.of(0))];
      await plain.call('execute', 'global add\ndef add(x, y): y += x');
      const add = await numpyBody('add');
      for (const value of [1, 10, 100]) {
        x.set(Int32Array.of(value));
        for (let i = 0; i < 3; i++) scheduler.on(host).run([x.read(), y.readWrite()], add);
      }
      expect(await read(y)).toBe(333);
    });

    test('that blocks holds up no other', async () => {
      const scheduler = newScheduler();
      const open = await linger(scheduler.on(host));
      expect(await scheduler.on(host).run([], (await plain.body('echo')).with(1)).done).toEqual([1]);
      await open();
    });

    test('keeps its values until it has run, though their handles are closed', async () => {
      const scheduler = newScheduler();
      const [gate, token, handle] = [newGate(), scheduler.token(), await plain.call('Counter', 4)];
      await plain.call('execute', 'globals()["value_of"] = lambda counter: counter.value');
      const body = (await plain.body('value_of')).with(handle);
      scheduler.on(host).run([token.write()], () => gate.opened);
      const { done } = scheduler.on(host).run([token.read()], body);
      handle.close();
      expectThrow(() => scheduler.on(host).run([], body), 'CLOSED', /one of its values/);
      expect(await evaluate('len(Counter.alive)')).toBe(1);
      gate.open();
      expect([await done, await evaluate('len(Counter.alive)')]).toEqual([4, 0]);
    });
  });

  describe('a body at a GPU place', () => {
    test('has the place active, on a thread of that place, with its stream in each tensor', async () => {
      const { places, close } = await openGpuPlaces();
      const scheduler = newScheduler();
      const x = scheduler.data({ dtype: 'float32', shape: [2, 3] });
      const body = await plain.body('whereabouts');
      const threads = new Set([await evaluate('threading.get_ident()')]);
      for (const place of Object.values(places)) {
        const { thread, stream, ...rest } = await scheduler.on(place).run([x.write()], body).done;
        const pointer = await scheduler.on(place).run([x.read()], ([view]) => Number(view.pointer)).done;
        threads.add(thread);
        expect(rest).toEqual({
          contexts: Array(3).fill(Number(place.context)),
          place: [0, place.smCount],
          interfaces: [{ version: 3, typestr: '<f4', shape: [2, 3], data: [pointer, false], stream }],
          devices: [[2, 0]],
        });
      }
      expect(threads.size).toBe(6);
      expect(scheduler.stats().bytesCopied).toBe(0);
      await close();
    });

    test.each(['its own', 'the default'])(
      'is ordered both ways when it works on %s stream',
      async (which) => {
        const other = which === 'the default' ? 1n : undefined;
        const [a, b] = await split([8, 8]);
        const scheduler = newScheduler();
        const [x, y, latch] = [counter(scheduler), counter(scheduler), newLatch()];
        scheduler.on(a).run([x.write()], (await plain.body('fill')).with(4));
        scheduler.on(b).launch(hold, one, latch.address, x.readWrite());
        scheduler.on(a).run([x.read(), y.write()], (await plain.body('copy')).with(other));
        scheduler.on(b).launch(step, one, y.readWrite(), true, null, 2);
        const result = read(y);
        expect(await isPending(result)).toBe(true);
        latch.open();
        expect(await result).toBe(stepped(5, 0, 2));
      },
    );

    test('may take a tensor in on a stream that it then destroys', async () => {
      const scheduler = newScheduler();
      const [x, latch] = [counter(scheduler), newLatch()];
      scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
      const { done } = scheduler.on(device).run([x.read()], await plain.body('visit'));
      await vi.waitUntil(() => evaluate('entered.is_set()'), 10_000);
      latch.open();
      expect(await done).toBe('had to wait');
    });

    test('follows the work that a plain call has left on the default stream', async () => {
      const foreign = foreignWords([1]);
      const scheduler = newScheduler();
      const [weights, y, latch] = [scheduler.adopt(foreign.array), counter(scheduler), newLatch()];
      const copy = await plain.body('copy');
      await scheduler.on(device).run([weights.read(), y.write()], copy).done;
      neighbour.hold(1n, latch);
      neighbour.step(1n, foreign.array.pointer, 0, 2);
      await plain.call('echo');
      const { done } = scheduler.on(device).run([weights.read(), y.write()], copy);
      expect(await isPending(done)).toBe(true);
      latch.open();
      expect(await read(y)).toBe(stepped(1, 0, 2));
    });

    test('that blocks holds up neither the event loop, nor kernels at its place, nor bodies at another', async () => {
      const [a, b] = await split([8, 8]);
      const scheduler = newScheduler();
      const x = counter(scheduler);
      const open = await linger(scheduler.on(a));
      const inJavaScript = scheduler.on(a).run([], () => 'had its turn').done;
      scheduler.on(b).run([x.write()], (await plain.body('fill')).with(4));
      scheduler.on(a).launch(step, one, x.readWrite(), true, null, 2);
      expect(await scheduler.on(b).run([], () => 'ran').done).toBe('ran');
      expect(await read(x)).toBe(stepped(4, 0, 2));
      expect(await isPending(inJavaScript)).toBe(true);
      await open();
      expect(await inJavaScript).toBe('had its turn');
    });

    test('takes turns with the bodies of other languages and schedulers', async () => {
      const [place] = await split([8]);
      const nap = await plain.body('nap');
      const schedulers = [newScheduler(), newScheduler()];
      const results = Array.from({ length: 60 }, (_, index) => {
        if (index % 10 === 0) place.activate(() => {});
        return schedulers[index % 2].on(place).run([], index % 3 ? nap : () => null).done;
      });
      expect(await Promise.all(results)).toEqual(Array(60).fill(null));
    });

    test.skipIf(isSimulated)("with NumPy's arrays is refused on a real GPU", async () => {
      const [scheduler, axpy] = [newScheduler(), await numpyBody('axpy')];
      expectThrow(() => scheduler.on(device).run([], axpy), 'INVALID_ARGUMENT', /numpy has no arrays there/);
    });

    test.skipIf(!isSimulated)(
      "with NumPy's arrays runs on a simulated GPU, in its stream's order",
      async () => {
        const [place] = await split([8]);
        const scheduler = newScheduler();
        const [x, y, latch] = [counter(scheduler, { fill: 2 }), counter(scheduler), newLatch()];
        const gpu = scheduler.on(place);
        gpu.launch(hold, one, latch.address, x.readWrite());
        const { done } = gpu.run([x.read(), y.readWrite()], (await numpyBody('axpy')).with(10));
        gpu.launch(step, one, y.readWrite(), true, null, 2);
        expect(await isPending(done)).toBe(true);
        latch.open();
        expect([await done, await read(y)]).toEqual([30, stepped(30, 0, 2)]);
      },
    );

    test('is refused where it cannot run', async () => {
      const scheduler = newScheduler();
      const nap = await plain.body('nap');
      const recording = scheduler.record(() => scheduler.on(device).run([], nap));
      await expectRejection(
        recording,
        'UNSUPPORTED',
        /Cannot record the Python body 'nap'. Make it with capture/,
      );
      await expectRejection(plain.body('kept'), 'TASK_FAILED', /a list cannot be called/);
      await expectRejection(plain.body('nap', { tensors: 'jax' }), 'INVALID_ARGUMENT');
      await plain.call('execute', 'def f(): yield\nglobals()["later"] = f');
      await expectRejection(plain.body('later'), 'TASK_FAILED', /cannot be a generator/);
      expectThrow(() => nap.with('x'.repeat(2 ** 23)), 'INVALID_ARGUMENT', /Pass them as data/);
      const { done } = scheduler.on(device).run([counter(scheduler).read()], await plain.body('describe'));
      await expectRejection(done, 'TASK_FAILED', /on a GPU, where NumPy cannot reach it/);
    });

    test.skipIf(hasPackages('torch'))(
      'that wants a missing framework is refused, with the remedy',
      async () => {
        await expectRejection(
          plain.body('nap', { tensors: 'torch' }),
          'UNSUPPORTED',
          /has torch with .* -m pip/,
        );
      },
    );
  });

  describe('memory', () => {
    test.each(['numpy.asarray(x)', 'numpy.from_dlpack(x)'])(
      'that %s keeps after its task is neither used again nor freed',
      async (expression) => {
        const scheduler = new Scheduler();
        await plain.call('execute', `globals()["keep"] = lambda x: kept.extend([${expression}, x])`);
        const x = scheduler.data(Int32Array.of(7));
        scheduler.on(host).run([x.read()], await plain.body('keep'));
        x.close();
        await scheduler.trim();
        await scheduler.wait();
        await scheduler.trim();
        for (let i = 0; i < 8; i++) scheduler.data(Int32Array.of(9));
        await scheduler.close();
        gc();
        await expectRejection(evaluate('numpy.asarray(kept[1])'), 'TASK_FAILED', /only during its own task/);
        expect(await evaluate('[kept.pop() and None, kept[0].tolist()][1]')).toEqual([7]);
      },
    );

    test('that bodies have seen is used again, so a loop stays within a tight limit', async () => {
      const scheduler = newScheduler({ memoryLimit: 2 ** 22 });
      const fill = await plain.body('fill');
      const results = Array.from({ length: 40 }, (_, word) => {
        const x = scheduler.data({ dtype: 'int32', shape: [2 ** 18] });
        scheduler.on(device).run([x.write()], fill.with(word));
        const result = x.get({ length: 1 });
        x.close();
        return result;
      });
      expect((await Promise.all(results)).map(([word]) => word)).toEqual([...results.keys()]);
    });

    test.skipIf(!isSimulated)('and threads go with their scheduler', async () => {
      const fill = (await plain.body('fill')).with(1);
      const use = async () => {
        const scheduler = new Scheduler();
        scheduler.on(device).run([counter(scheduler).write()], fill);
        scheduler.on(host).run([counter(scheduler).read()], await plain.body('describe'));
        await scheduler.close();
        return [census(), await evaluate('len(sys._current_frames())')];
      };
      const first = await use();
      expect(await use()).toEqual(first);
      expect(first[1]).toBe(1);
    });

    test("of Python's is adopted with no copy, and let go once the data is closed", async () => {
      const scheduler = newScheduler();
      const array = await plain.call('make_array', 'int32', [2, 2]);
      const x = await array.toData(scheduler);
      expect([x.dtype, x.shape, await x.get()]).toEqual(['int32', [2, 2], Int32Array.of(0, 1, 2, 3)]);
      expect(scheduler.stats().bytesCopied).toBe(0);
      array.close();
      scheduler.on(device).launch(step, one, x.readWrite(), false, null, 8);
      (await scheduler.lend(x.read())).close();
      expect(await evaluate('kept[0]().ravel().tolist()')).toEqual([8, 1, 2, 3]);
      x.close();
      await scheduler.wait();
      expect(await evaluate('kept[0]()')).toBe(null);
    });

    test.each([
      ['numpy.zeros((2, 2)).T[::-1]', 'INVALID_ARGUMENT', /Make it contiguous/],
      ['numpy.zeros(2, "complex64")', 'INVALID_ARGUMENT', /dtype must be.*complex64/],
      ['object()', 'TASK_FAILED', /not an array that speaks DLPack/],
    ])('of %s is not adopted', async (source, code, message) => {
      await expectRejection((await evaluate(source)).toData(newScheduler()), code, message);
    });

    test('that is lent arrives in a plain call as a tensor', async () => {
      const scheduler = newScheduler();
      const x = scheduler.data(Int32Array.of(1, 2));
      const loan = await scheduler.lend(x.readWrite(DataPlace.host()));
      await plain.call('execute', 'numpy.asarray(arrays[0])[1] = 5', loan);
      loan.close();
      expect(await x.get()).toEqual(Int32Array.of(1, 5));
      await expectRejection(plain.call('echo', loan), 'CLOSED', /given back/);
    });
  });
});
