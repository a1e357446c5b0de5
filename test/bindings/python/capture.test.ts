// Bodies with `capture: true`. Those of driven.py call the driver themselves, and note each call: `kinds()` has an e for
// an eager one and a c for a capture. test/gpu/captures.test.ts has the real frameworks.
import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import fc from 'fast-check';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { callsDuring, census, driverPath, isSimulated, simulator } from '../../support/driver.js';
import {
  counter,
  expectRejection,
  expectThrow,
  first,
  host,
  isPending,
  MIB,
  mebibytes,
  newGate,
  newLatch,
  newScheduler,
  one,
  openGpuPlaces,
  read,
  replayedBy,
  split,
  stepped,
} from '../../support/fixtures.js';
import { foreignWords, hold, neighbour, step } from '../../support/neighbour.js';
import { LONG_SLICES, setSlicing } from '../../support/preemption.js';
import { hasPackages, importFile } from '../../support/python.js';
import { scaled, seed } from '../../support/trials.js';

const device = ExecPlace.device(0);

describe.skipIf(!hasPackages('numpy'))('a captured body', async () => {
  const driven = hasPackages('numpy') && (await importFile(new URL('driven.py', import.meta.url)));
  const captured = (name) => driven.body(name, { capture: true });
  const evaluate = (source) => driven.call('evaluate', source);
  const kinds = () => driven.call('kinds');
  beforeEach(() => driven.call('reset', driverPath));

  /** Resolves once the body's capture is under way, with what lets that end. */
  async function lingerInCapture(executor, target) {
    const open = () => evaluate('opened.set()');
    onTestFinished(open);
    const body = await captured('linger_in_capture');
    const tasks = [1, 2, 3].map(() => executor.run([target.write()], body));
    await vi.waitUntil(() => evaluate('entered.is_set()'), 10_000);
    return { open, body, done: tasks[2].done };
  }

  async function copiedBy(scheduler, action) {
    const before = scheduler.stats().bytesCopied;
    await action();
    await scheduler.wait();
    return scheduler.stats().bytesCopied - before;
  }

  describe('that is preemptible', () => {
    /** Runs `shift` on new words, and checks them. */
    async function shifting(scheduler, place = device) {
      const [bulk, shift] = [scheduler.on(place, { preemptible: true }), (await captured('shift')).with(9)];
      const x = counter(scheduler, { shape: [7] });
      await bulk.warmUp([x.readWrite()], shift);
      return async () => {
        x.set(Int32Array.of(1, 2, 3, 4, 5, 6, 7));
        bulk.run([x.readWrite()], shift);
        expect([...(await x.get())]).toEqual([9, 1, 2, 3, 4, 5, 6]);
      };
    }

    test('keeps the order of its work, however it is cut', async () => {
      setSlicing(LONG_SLICES);
      const scheduler = newScheduler();
      const shift = await shifting(scheduler, (await split([8]))[0]);
      for (let round = 0; round < 70; round++) await shift();
      expect(scheduler.stats().replayedTasks).toBe(70);
    });

    test.skipIf(!isSimulated)(
      'is launched a node at a time at first, and leaves no graph behind',
      async () => {
        const [before, scheduler] = [census().slice(-2), newScheduler()];
        expect(await callsDuring(['cuGraphLaunch'], await shifting(scheduler))).toEqual([7]);
        await scheduler.close();
        expect(census().slice(-2)).toEqual(before);
      },
    );

    test
      .skipIf(!isSimulated)
      .each(['cuGraphClone', 'cuGraphGetEdges', 'cuGraphNodeFindInClone', 'cuGraphDestroyNode'])(
      'fails with the cause if %s does, and leaves no graph behind',
      async (name) => {
        const [before, scheduler] = [census().slice(-2), newScheduler()];
        simulator.fail(name, 1, 999);
        await expectRejection(shifting(scheduler), 'CUDA_ERROR', new RegExp(name));
        await scheduler.close();
        expect(census().slice(-2)).toEqual(before);
      },
    );
  });

  describe('is captured', () => {
    test('after two eager calls, at each kind of place, and serves new data from then on', async () => {
      const { places, close } = await openGpuPlaces();
      const scheduler = newScheduler();
      const copy = await captured('copy');
      for (const place of Object.values(places)) {
        const request = async (_, word) => {
          await using scope = scheduler.scope();
          const y = scope.data({ dtype: 'int32', shape: [2] });
          const task = scope.on(place).run([scope.data(Int32Array.of(word, -word)).read(), y.write()], copy);
          return [await task.done, ...(await y.get())];
        };
        const results = await Promise.all(Array.from({ length: 12 }, request));
        expect(results).toEqual(results.map((_, word) => [null, word, 0 - word]));
      }
      expect([await kinds(), scheduler.stats().replayedTasks]).toEqual(['eec'.repeat(5), 50]);
      await close();
    });

    test('once for each set of shapes, types and values', async () => {
      const scheduler = newScheduler();
      const fill = await captured('fill');
      const cases = [
        ['int32', [4], 1],
        ['int32', [2, 2], 1],
        ['uint32', [4], 1],
        ['int32', [4], 2],
      ];
      for (let round = 0; round < 5; round++) {
        for (const [dtype, shape, word] of cases) {
          const x = scheduler.data({ dtype, shape });
          scheduler.on(device).run([scheduler.token().write(), x.write()], fill.with(word));
          expect([...(await x.get())]).toEqual(Array(4).fill(word));
        }
      }
      expect(await kinds()).toBe('eeeeeeeecccc');
    });

    test('once for each priority', async () => {
      const scheduler = newScheduler();
      const [x, fill] = [counter(scheduler), (await captured('fill')).with(1)];
      for (const priority of [0, 1, 0]) await scheduler.on(device, { priority }).warmUp([x.write()], fill);
      expect(await kinds()).toBe('eeceec');
    });

    test('with empty data', async () => {
      const scheduler = newScheduler();
      const x = scheduler.data({ dtype: 'int32', shape: [0] });
      const copy = await captured('copy');
      for (let i = 0; i < 5; i++) await scheduler.on(device).run([x.read(), x.write()], copy).done;
      expect(await kinds()).toBe('eec');
    });

    test('ahead, by warmUp, which touches no data and serves every place of a choice', async () => {
      const places = await split([8, 8]);
      const scheduler = newScheduler();
      const [x, y] = [scheduler.data({ dtype: 'int32', shape: [1] }), counter(scheduler, { fill: 5 })];
      const copy = await captured('copy');
      await scheduler.on(places).warmUp([x.read(), y.write()], copy);
      expect([[...(await kinds())].sort().join(''), await read(y)]).toEqual(['cceeee', 5]);

      x.set(Int32Array.of(6));
      const executors = [places, ...places].map((where) => scheduler.on(where));
      const run = () => Promise.all(executors.map((each) => each.run([x.read(), y.write()], copy).done));
      expect([await replayedBy(scheduler, run), await read(y), (await kinds()).length]).toEqual([3, 6, 6]);
    });

    test('after calls on zeros', async () => {
      const scheduler = newScheduler();
      const seen = foreignWords([5]);
      const body = (await captured('write_weights')).with(seen.array.pointer);
      await scheduler.on(device).warmUp([counter(scheduler, { fill: 6 }).read()], body);
      expect(seen.read()).toEqual([0]);
    });

    test("while other places' bodies allocate and wait, and its own place's graphs go on", async () => {
      const [a, b] = await split([8, 8]);
      const scheduler = newScheduler();
      const [x, y] = [counter(scheduler), counter(scheduler)];
      const fill = (await captured('fill')).with(3);
      await scheduler.on(a).warmUp([y.write()], fill);
      const { open, done } = await lingerInCapture(scheduler.on(a), x);
      await scheduler.on(b).run([y.write()], await driven.body('allocate_and_wait')).done;
      scheduler.on(a).run([y.write()], fill);
      expect([await read(y), await isPending(done)]).toEqual([3, true]);
      await open();
      await done;
      expect(await read(x)).toBe(7);
    });
  });

  describe('once captured', () => {
    test('is planned at once, with its dependents', async () => {
      const [a, b] = await split([8, 8]);
      const scheduler = newScheduler();
      const [x, y, latch] = [counter(scheduler), counter(scheduler), newLatch()];
      const copy = await captured('copy');
      await scheduler.on(a).warmUp([x.read(), y.write()], copy);
      await scheduler.on(b).launch(step, one, x.readWrite(), true, null, 4).done;

      scheduler.on(b).launch(hold, one, latch.address, x.readWrite());
      const chain = () => {
        scheduler.on(a).run([x.read(), y.write()], copy);
        scheduler.on(a).run([y.read(), x.write()], copy);
      };
      expect(await replayedBy(scheduler, chain)).toBe(2);
      const result = read(x);
      expect(await isPending(result)).toBe(true);
      latch.open();
      expect(await result).toBe(5);
    });

    test('sees weights that a plain call is still updating on the default stream, recorded or not', async () => {
      const { pointer } = foreignWords([1]).array;
      const scheduler = newScheduler();
      const y = counter(scheduler);
      const body = (await captured('read_weights')).with(pointer);
      const run = () => scheduler.on(device).run([y.write()], body);
      await scheduler.on(device).warmUp([y.write()], body);
      const graph = await scheduler.record(() => void run());
      let expected = 1;
      for (const launch of [run, () => graph.launch()]) {
        const latch = newLatch();
        await launch().done;
        neighbour.hold(1n, latch);
        neighbour.step(1n, pointer, 0, 2);
        await evaluate('None');
        expect(await isPending(launch().done)).toBe(true);
        latch.open();
        expected = stepped(expected, 0, 2);
        expect(await read(y)).toBe(expected);
      }
    });

    test('lets overlapping tensors share their bytes, and separate ones not', async () => {
      const scheduler = newScheduler();
      const mark = (await captured('mark')).with(9);
      for (let round = 0; round < 4; round++) {
        const [x, y] = [1, 2].map(() => scheduler.data(Int32Array.of(1, 2, 3, 4)));
        const [front, back] = y.tiles(2);
        scheduler.on(device).run([x.read(), x.readWrite()], mark);
        scheduler.on(device).run([back.read(), y.readWrite()], mark);
        expect([[...(await x.get())], [...(await y.get())]]).toEqual([
          [9, 2, 3, 9],
          [9, 2, 3, 3],
        ]);
        scheduler.on(device).run([front.read(), y.readWrite()], mark);
        scheduler.on(device).run([scheduler.data(Int32Array.of(5, 6, 7, 8)).read(), x.readWrite()], mark);
        expect([(await x.get())[3], (await y.get())[3]]).toEqual([5, 9]);
      }
      expect(await kinds()).toMatch(/^e{8}c{4}$/);
    });

    test('works on adopted memory, and on data in pinned and managed memory', async () => {
      const scheduler = newScheduler();
      const copy = await captured('copy');
      const x = counter(scheduler);
      await scheduler.on(device).warmUp([x.read(), counter(scheduler).write()], copy);
      const foreign = foreignWords([0]);
      const [y, z] = [counter(scheduler), scheduler.adopt(foreign.array)];
      x.set(Int32Array.of(8));
      scheduler.on(device).run([x.read(DataPlace.host()), y.write(DataPlace.managed())], copy);
      await scheduler.on(device).run([y.read(), z.write()], copy).done;
      expect([foreign.read(), await kinds()]).toEqual([[8], 'eec']);
      z.close();
      await scheduler.wait();
    });
  });

  describe('with large data', () => {
    test('uses it in place if it keeps coming, and stages the rest', async () => {
      const scheduler = newScheduler();
      const [x, y] = [mebibytes(scheduler, 1), mebibytes(scheduler, 1)];
      const copy = await captured('copy');
      const swap = () => {
        scheduler.on(device).run([x.read(), y.write()], copy);
        scheduler.on(device).run([y.read(), x.write()], copy);
      };
      expect(await copiedBy(scheduler, () => [1, 2, 3, 4].forEach(swap))).toBe(0);
      expect(await kinds()).toBe('eecc');

      for (const word of [1, 2, 3]) {
        await using scope = scheduler.scope();
        const fresh = scope.data({ dtype: 'int32', shape: x.shape, fill: word });
        const twice = () => [1, 2].map(() => scope.on(device).run([fresh.read(), y.write()], copy));
        expect([await copiedBy(scheduler, twice), await first(y)]).toEqual([2 * MIB, word]);
      }
      expect(await kinds()).toBe('eeccc');
    });

    test('takes the data of warmUp as long-lived, unless it is that of a scope', async () => {
      const scheduler = newScheduler();
      const y = scheduler.data({ dtype: 'int32', shape: [MIB / 4] });
      const copy = await captured('copy');
      for (const word of [0, 1]) {
        await using scope = scheduler.scope();
        const accesses = [scope.data({ dtype: 'int32', shape: y.shape, fill: word }).read(), y.write()];
        if (word === 0) await scope.on(device).warmUp(accesses, copy);
        else expect(await copiedBy(scheduler, () => scope.on(device).run(accesses, copy))).toBe(MIB);
      }
      expect([await first(y), await kinds()]).toEqual([1, 'eec']);
    });

    test("runs one capture's graphs one after another", async () => {
      const scheduler = newScheduler();
      await using scope = scheduler.scope();
      const [gpu, latch, fill] = [scheduler.on(device), newLatch(), (await captured('fill')).with(1)];
      const [inPlace, staged] = [mebibytes(scheduler, 1), mebibytes(scope, 1)];
      for (const data of [inPlace, staged]) await gpu.warmUp([data.write()], fill);
      gpu.launch(hold, one, latch.address, inPlace.readWrite());
      gpu.run([inPlace.write()], fill);
      await vi.waitUntil(() => scheduler.stats().replayedTasks === 1, { timeout: 10_000, interval: 1 });
      const wasHeld = await isPending(gpu.run([staged.write()], fill).done);
      latch.open();
      expect(wasHeld).toBe(true);
    });

    test('stages it if it is closed while warmUp waits for Python', async () => {
      const scheduler = newScheduler();
      const [gpu, x, fill] = [
        scheduler.on(device),
        mebibytes(scheduler, 1),
        (await captured('fill')).with(1),
      ];
      for (const _ of [1, 2]) await gpu.run([x.write()], fill).done;
      const { open } = await lingerInCapture(gpu, counter(scheduler));
      const warm = gpu.warmUp([x.write()], fill);
      x.close();
      expect(await isPending(warm)).toBe(true);
      await open();
      await warm;
      const y = mebibytes(scheduler, 1);
      gpu.run([y.write()], fill);
      expect([await first(y), await kinds()]).toEqual([1, 'eeeecc']);
    });

    test('stages it if it is in host memory', async () => {
      const scheduler = newScheduler();
      const [x, fill] = [mebibytes(scheduler, 1), (await captured('fill')).with(2)];
      const accesses = [x.write(DataPlace.host())];
      await scheduler.on(device).warmUp(accesses, fill);
      const thrice = () => [1, 2, 3].map(() => scheduler.on(device).run(accesses, fill));
      expect([await copiedBy(scheduler, thrice), await first(x), await kinds()]).toEqual([3 * MIB, 2, 'eec']);
    });

    test('captures only a few graphs, however many tiles come round', async () => {
      const scheduler = newScheduler();
      const [all, weights] = [mebibytes(scheduler, 8), mebibytes(scheduler, 1)];
      const mark = (await captured('mark')).with(3);
      const tiles = all.tiles(8);
      const epoch = () =>
        tiles.map((tile) => scheduler.on(device).run([weights.read(), tile.readWrite()], mark));
      for (let i = 0; i < 3; i++) await copiedBy(scheduler, epoch);
      // Three of the tiles have graphs of their own, and the weights are never copied.
      expect(await copiedBy(scheduler, epoch)).toBe(2 * 5 * MIB);
      expect(await kinds()).toBe('eecccc');
      expect(await Promise.all(tiles.map(first))).toEqual(Array(8).fill(3));
    });

    test('stops capturing for data that is closed after a few uses', async () => {
      const scheduler = newScheduler();
      const fill = (await captured('fill')).with(1);
      for (let i = 0; i < 20; i++) {
        using x = mebibytes(scheduler, 1);
        for (let use = 0; use < 3; use++) await scheduler.on(device).run([x.write()], fill).done;
      }
      expect((await kinds()).length).toBeLessThan(8);
    });

    test('does not keep it from eviction, and finds it again at another address', async () => {
      const scheduler = newScheduler({ memoryLimit: 4 * MIB });
      const [x, y, whole] = [mebibytes(scheduler, 2), mebibytes(scheduler, 2), mebibytes(scheduler, 4)];
      const mark = await captured('mark');
      for (const word of [1, 2, 3]) {
        for (let i = 0; i < 4; i++) scheduler.on(device).run([x.read(), y.readWrite()], mark.with(5));
        scheduler.on(device).launch(step, one, whole.readWrite(), true, null, 1);
        scheduler.on(device).launch(step, one, x.readWrite(), false, null, word);
        scheduler.on(device).run([x.read(), y.readWrite()], mark.with(5));
        expect((await y.get()).at(-1)).toBe(word);
      }
    });

    test('gets its graph while other tasks want the same memory', async () => {
      const scheduler = newScheduler({ memoryLimit: 4 * MIB });
      const [x, y] = [1, 2].map((word) => scheduler.data(new Int32Array((3 * MIB) / 4).fill(word)));
      const mark = (await captured('mark')).with(0);
      const results = [x, x, x, y, x, y, y, x].map((source) => {
        const target = counter(scheduler);
        scheduler.on(device).run([source.read(), target.readWrite()], mark);
        return read(target);
      });
      expect(await Promise.all(results)).toEqual([1, 1, 1, 2, 1, 2, 2, 1]);
    });

    test('is warmed up by calls whose data does not fit together', async () => {
      const scheduler = newScheduler({ memoryLimit: 4 * MIB });
      const fill = await captured('fill');
      const warmUp = (word) =>
        scheduler.on(device).warmUp([mebibytes(scheduler, 3).write()], fill.with(word));
      await Promise.all([1, 1, 2].map(warmUp));
      expect([...(await kinds())].sort().join('')).toBe('ccceeee');
    });
  });

  test("has pools whose names differ in the number that PyTorch hashes, and are not PyTorch's own", async () => {
    const numbers = await driven.call('first_numbers_of_pools', 3);
    expect(new Set(numbers).size).toBe(6);
    expect(Math.min(...numbers)).toBeGreaterThan(2 ** 32);
  });

  describe('that cannot be captured', () => {
    test('fails if Python cannot set up its stream, and does not go on to other streams', async () => {
      const scheduler = newScheduler();
      const x = counter(scheduler);
      const body = await captured('do_nothing');
      await driven.call('fail_next_pool');
      await expectRejection(
        scheduler.on(device).warmUp([x.write()], body),
        'TASK_FAILED',
        /the pool was refused/,
      );
    });

    test.each([
      [
        'synchronize',
        /cannot be captured into a graph: RuntimeError: cuStreamSynchronize gave 900\n[\s\S]*in synchronize/,
      ],
      ['swallow', /cannot be captured into a graph: .*CAPTURE_INVALIDATED/],
      ['use_other_stream', /cannot be captured into a graph: .*being captured/],
      ['do_nothing', /cannot be captured into a graph: .*put no work on the task's stream/],
    ])('fails with the cause each time (%s), and leaves the place usable', async (name, message) => {
      const [place] = await split([8]);
      const scheduler = newScheduler();
      const [x, kept] = [counter(scheduler), counter(scheduler, { fill: 4, keepOnSkip: true })];
      const body = await captured(name);
      for (const _ of [1, 2]) await scheduler.on(place).run([x.write()], body).done;
      for (const data of [x, kept])
        await expectRejection(scheduler.on(place).run([data.write()], body).done, 'TASK_FAILED', message);
      await expectRejection(x.get(), 'DEPENDENCY_FAILED');
      await expectRejection(scheduler.on(place).warmUp([x.write()], body), 'TASK_FAILED', message);
      const recording = scheduler.record(() => void scheduler.on(place).run([x.write()], body));
      await expectRejection(recording, 'TASK_FAILED', message);

      const copy = await captured('copy');
      for (const _ of [1, 2, 3]) scheduler.on(place).run([kept.read(), x.write()], copy);
      expect([await read(x), scheduler.stats().replayedTasks]).toEqual([4, 1]);
    });

    test.skipIf(!isSimulated)('is captured again after a driver error', async () => {
      const scheduler = newScheduler();
      const [x, copy] = [counter(scheduler, { fill: 4 }), await captured('copy')];
      const run = () => scheduler.on(device).run([x.read(), counter(scheduler).write()], copy).done;
      for (const _ of [1, 2]) await run();
      simulator.fail('cuGraphGetNodes', 0, 1);
      await expectRejection(run(), 'TASK_FAILED', /cuGraphGetNodes failed/);
      expect(await replayedBy(scheduler, run)).toBe(1);
    });

    test.skipIf(!isSimulated)('is warmed up again after a driver error, which is reported once', async () => {
      const scheduler = newScheduler();
      const [x, fill] = [counter(scheduler), (await captured('fill')).with(1)];
      const warmUp = () => scheduler.on(device).warmUp([x.write()], fill);
      simulator.fail('cuMemsetD32Async', 0, 1);
      await expect(warmUp()).rejects.toThrow(/cuMemsetD32Async failed/);
      await scheduler.wait();
      await warmUp();
      expect(await kinds()).toBe('eec');
    });

    test('fails from its first task if it returns a value', async () => {
      const scheduler = newScheduler();
      const body = await captured('give_result');
      const tasks = [1, 2, 3, 4].map(() => scheduler.on(device).run([counter(scheduler).write()], body));
      await Promise.all(
        tasks.map(({ done }) => expectRejection(done, 'TASK_FAILED', /must return None.*float/)),
      );
    });

    test('is refused where nothing is captured', async () => {
      const scheduler = newScheduler();
      const body = await captured('fill');
      const gpu = scheduler.on(device);
      expectThrow(() => scheduler.on(host).run([], body), 'INVALID_ARGUMENT', /nothing is captured there/);
      await expectRejection(scheduler.on(host).warmUp([], body), 'INVALID_ARGUMENT', /nothing is captured/);
      await expectRejection(driven.body('fill', { capture: 1 }), 'INVALID_ARGUMENT', /capture/);
      await expectRejection(driven.body('fill', { capture: true, tensors: 'numpy' }), 'INVALID_ARGUMENT');
      for (const other of [await driven.body('fill'), () => {}])
        await expectRejection(gpu.warmUp([], other), 'INVALID_ARGUMENT', /with capture: true/);
      await expectRejection(gpu.warmUp([counter(scheduler)], body), 'INVALID_ARGUMENT', /access 0/);
      await expectRejection(
        gpu.warmUp([counter(newScheduler()).read()], body),
        'INVALID_ARGUMENT',
        /another/,
      );
    });
  });

  test('may be aborted while it waits for its capture', async () => {
    const scheduler = newScheduler();
    const [x, y, controller] = [counter(scheduler), counter(scheduler), new AbortController()];
    const { open, body, done } = await lingerInCapture(scheduler.on(device), x);
    const aborted = scheduler.on(device, { signal: controller.signal }).run([y.write()], body).done;
    expect(await isPending(aborted)).toBe(true);
    controller.abort();
    await expectRejection(aborted, 'ABORTED');
    await open();
    await done;
    expect([await read(x), scheduler.stats().replayedTasks]).toEqual([7, 1]);
  });

  test('is recorded with kernels into one graph over two places, which outlives the body', async () => {
    const [a, b] = await split([8, 8]);
    const scheduler = newScheduler();
    const [x, y, z] = [1, 2, 3].map(() => counter(scheduler));
    const copy = await captured('copy');
    const graph = await scheduler.record(() => {
      scheduler.on(a).launch(step, one, x.readWrite(), true, null, 2);
      scheduler.on(a).run([x.read(), y.write()], copy);
      scheduler.on(a).run([x.read(), z.write()], copy);
      scheduler.on(b).run([z.read(), x.write()], copy);
    });
    await copy.close();
    const nodes = graph.toGraphology();
    expect(nodes.mapNodes((_, { kind }) => kind)).toEqual(['kernel', 'body', 'body', 'body']);
    // The two tasks at one place share the function's memory.
    expect([nodes.hasEdge(1, 2), await kinds(), await read(y)]).toEqual([true, 'eecceec', 0]);
    for (const _ of [1, 2]) graph.launch();
    expect(await Promise.all([x, y, z].map(read))).toEqual(Array(3).fill(stepped(2, 0, 2)));
  });

  describe('is closed', () => {
    test('after the tasks submitted so far, with all its values', async () => {
      const scheduler = newScheduler();
      const [x, gate] = [counter(scheduler), newGate()];
      const fill = await captured('fill');
      scheduler.on(host).run([x.write()], () => gate.opened);
      for (const _ of [1, 2, 3, 4]) scheduler.on(device).run([x.write()], fill.with(6));
      const closing = fill.with(0).close();
      expectThrow(
        () => scheduler.on(device).run([x.write()], fill.with(6)),
        'CLOSED',
        /'fill': it is closed/,
      );
      expect(await isPending(closing)).toBe(true);
      gate.open();
      await closing;
      expect(await read(x)).toBe(6);
    });

    test('and only then lets go of the values that its graph may use', async () => {
      const scheduler = newScheduler();
      const [word, fill] = [await driven.call('watched_word', 3), await captured('fill')];
      await scheduler.on(device).warmUp([counter(scheduler).write()], fill.with(word));
      word.close();
      expect(await evaluate('watched() is None')).toBe(false);
      await fill.close();
      expect(await evaluate('watched() is None')).toBe(true);
    });

    test('but not by a host body that its tasks wait for', async () => {
      const scheduler = newScheduler();
      const [x, gate] = [counter(scheduler), newGate()];
      const fill = (await captured('fill')).with(1);
      const { done } = scheduler.on(host).run([x.write()], async () => {
        await gate.opened;
        await fill.close();
      });
      scheduler.on(device).run([x.write()], fill);
      gate.open();
      await expectRejection(done, 'TASK_FAILED', /cannot await the close/);
    });

    describe.skipIf(!isSimulated)('with all its graphs, streams and memory', () => {
      const live = (...names) =>
        census()
          .filter(([kind]) => names.includes(kind))
          .map(([, count]) => count);

      test('by close(), and when the cache is full', async () => {
        const scheduler = newScheduler();
        const [x, fill] = [counter(scheduler), await captured('fill')];
        await scheduler.on(device).run([x.write()], (await driven.body('fill')).with(0)).done;
        const before = live('graphs', 'graphExecs', 'allocations');
        await Promise.all(
          Array.from({ length: 40 }, (_, i) => scheduler.on(device).warmUp([x.write()], fill.with(i))),
        );
        await expect.poll(() => live('graphExecs')).toEqual([before[2] + 32]);
        await fill.close();
        expect(live('graphs', 'graphExecs', 'allocations')).toEqual(before);
      });

      test('by close() in the midst of a capture whose task is aborted', async () => {
        const [scheduler, controller] = [newScheduler(), new AbortController()];
        const before = live('graphs', 'graphExecs');
        const executor = scheduler.on(device, { signal: controller.signal });
        const { open, body, done } = await lingerInCapture(executor, counter(scheduler));
        controller.abort();
        await expectRejection(done, 'ABORTED');
        const closing = body.close();
        await open();
        await closing;
        await scheduler.wait();
        expect(live('graphs', 'graphExecs')).toEqual(before);
      });

      test('with its partition, even in the midst of a capture or under a recorded graph', async () => {
        const fill = (await captured('fill')).with(1);
        const use = async () => {
          const partition = await device.split([8, 8]);
          const scheduler = new Scheduler();
          const x = counter(scheduler);
          const run = (place) => scheduler.on(place).run([x.write()], fill);
          (await scheduler.record(() => partition.places.forEach(run))).launch();
          for (const place of [...partition.places, ...partition.places]) run(place);
          await partition.close();
          await scheduler.close();
          return [census(), await evaluate('len(__import__("sys")._current_frames())')];
        };
        expect(await use()).toEqual(await use());
      });
    });
  });

  test('gives the sequential results in random programs, with views and little memory', async () => {
    const places = [...(await split([8, 8])), device];
    const WORDS = MIB / 4;
    const mark = await captured('mark');
    const operand = fc.record({ data: fc.nat(2), tile: fc.nat(2), isReshaped: fc.boolean() });
    const operation = fc.record({
      kind: fc.constantFrom('mark', 'mark', 'mark', 'mark', 'kernel', 'renew', 'wait'),
      place: fc.nat(2),
      source: operand,
      target: operand,
      word: fc.integer({ min: 1, max: 2 }),
      repeats: fc.integer({ min: 1, max: 4 }),
    });
    const halfOf = (data, tile) => (tile === 2 ? data : data.tiles(2)[tile]);
    const run = async (program) => {
      await using scheduler = new Scheduler({ memoryLimit: 4 * MIB });
      const data = [0, 1, 2].map(() => mebibytes(scheduler, 2));
      // The first and the last word of each half.
      const model = data.map(() => [0, 0, 0, 0]);
      const pick = ({ data: index, tile, isReshaped }) => ({
        handle: halfOf(isReshaped ? data[index].reshape([2, WORDS]) : data[index], tile),
        words: model[index],
        first: tile === 1 ? 2 : 0,
        last: tile === 0 ? 1 : 3,
      });
      for (const { kind, place, source, target, word, repeats } of program) {
        const [from, to, gpu] = [pick(source), pick(target), scheduler.on(places[place])];
        if (kind === 'wait') await scheduler.wait();
        if (kind === 'renew') {
          data[target.data].close();
          data[target.data] = mebibytes(scheduler, 2);
          to.words.fill(0);
        }
        if (kind === 'kernel') {
          gpu.launch(step, one, to.handle.readWrite(), true, null, word);
          to.words[to.first] = stepped(to.words[to.first], 0, word);
        }
        for (let i = 0; kind === 'mark' && i < repeats; i++) {
          gpu.run([from.handle.read(), to.handle.readWrite()], mark.with(word));
          to.words[to.first] = word;
          to.words[to.last] = from.words[from.first];
        }
      }
      const results = [];
      for (const each of data) {
        const words = await each.get();
        results.push([0, WORDS - 1, WORDS, 2 * WORDS - 1].map((index) => words[index]));
      }
      expect(results).toEqual(model);
    };
    const programs = fc.array(operation, { minLength: 20, maxLength: 60 });
    await fc.assert(fc.asyncProperty(programs, run), { seed, numRuns: scaled(8) });
    expect(await kinds()).toContain('c');
  });
});
