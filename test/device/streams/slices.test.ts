// Preemptible work goes out in slices, and gives the bits that ordinary work does.
import { ExecPlace } from 'execplace';
import { describe, expect, test, vi } from 'vitest';
import { callsDuring, census, cu, hasPartitions, isSimulated, simulator } from '../../support/driver.js';
import {
  compileHold,
  compileMarkSm,
  compileStep,
  counter,
  isPending,
  MIB,
  newLatch,
  newScheduler,
  one,
  read,
  smsOf,
  split,
  stepped,
  untilReplayed,
} from '../../support/fixtures.js';
import { LONG_SLICES, SHORT_SLICES, setSlicing } from '../../support/preemption.js';

const device = ExecPlace.device(0);
const [step, hold] = await Promise.all([compileStep(), compileHold()]);
const preemptible = { preemptible: true };
const launchesDuring = async (action) =>
  (await callsDuring(['cuLaunchKernel', 'cuLaunchKernelEx'], action)).reduce((a, b) => a + b);

test.skipIf(!isSimulated)('a stream has two slices in flight', async () => {
  const scheduler = newScheduler({ replay: 'off' });
  const [bulk, latch, x] = [scheduler.on(device, preemptible), newLatch(), counter(scheduler)];
  await bulk.launch(step, one, x.readWrite(), true, null, 0).done;
  const before = simulator.calls('cuLaunchKernel');
  for (let i = 0; i < 5; i++) bulk.launch(hold, one, latch.address, x.readWrite());
  await vi.waitUntil(() => simulator.calls('cuLaunchKernel') > before + 1, 20_000);
  expect(await isPending(scheduler.wait())).toBe(true);
  expect(simulator.calls('cuLaunchKernel') - before).toBe(2);
  latch.open();
  expect(await read(x)).toBe(5);
});

describe('copies and fills', () => {
  test.each([1, 4 * MIB, 13 * MIB + 3])('of %i bytes arrive whole', async (bytes) => {
    const scheduler = newScheduler();
    const values = new Uint8Array(bytes);
    for (let i = 0; i < bytes; i++) values[i] = i % 251;
    const x = scheduler.data(values);
    scheduler.on(device, preemptible).run([x.readWrite()], () => {});
    expect(Buffer.compare(await x.get(), values)).toBe(0);
  });

  test('keep a pattern of 8 bytes across slices', async () => {
    const scheduler = newScheduler();
    const x = scheduler.data({ dtype: 'float64', shape: [MIB + 3], fill: Math.PI });
    scheduler.on(device, preemptible).run([x.readWrite()], () => {});
    expect((await x.get()).findIndex((value) => value !== Math.PI)).toBe(-1);
  });

  test.skipIf(!isSimulated)("are cut even for the device's only user", async () => {
    const scheduler = newScheduler();
    const x = scheduler.data(new Uint8Array(18 * MIB));
    const upload = () => scheduler.on(device, preemptible).run([x.read()], () => {}).done;
    expect((await callsDuring(['cuMemcpyAsync'], upload))[0]).toBeGreaterThan(2);
  });
});

describe.skipIf(!hasPartitions)('a large loop', () => {
  // With 8 SMs, a wave of blocks covers 2¹⁶ iterations, and a reduction's blocks grow beyond 2¹⁸.
  test.each([
    ['runs of blocks', [3, 211, 317]],
    ['rounds', [5, 401, 317]],
  ])('is cut into %s, and gives the same bits', async (_, shape) => {
    const [place] = await split([8]);
    const scheduler = newScheduler();
    const run = async (options) => {
      const y = scheduler.data({ dtype: 'float32', shape, fill: 1 });
      const [sum, most] = [counter(scheduler, { dtype: 'float32' }), counter(scheduler)];
      const args = { y: y.readWrite(), sum: sum.reduce('sum'), most: most.reduce('max') };
      const body = 'sum += y(i, j, k) += 1.f / (1 + i + 3 * j + 7 * k); most = max(most, int(i * j + k));';
      scheduler.on(place, options).parallelFor(shape, args, body);
      return Buffer.concat(
        await Promise.all([y, sum, most].map(async (data) => new Uint8Array((await data.get()).buffer))),
      );
    };
    const expected = await run({});
    const check = async () => expect(Buffer.compare(await run(preemptible), expected)).toBe(0);
    if (isSimulated) expect(await launchesDuring(check)).toBeGreaterThan(3);
    for (const _ of [1, 2]) await check();
  });

  test('is cut in a recorded graph too', async () => {
    const [place] = await split([8]);
    const scheduler = newScheduler();
    const x = counter(scheduler, { shape: [200_001] });
    const graph = await scheduler.record(() => {
      scheduler.on(place, preemptible).parallelFor(x.shape, { x: x.readWrite() }, 'x[i] += i;');
    });
    const launch = () => graph.launch().done;
    if (isSimulated) expect(await launchesDuring(launch)).toBeGreaterThan(1);
    else await launch();
    for (let round = 1; round < 10; round++) await launch();
    expect((await x.get()).findIndex((value, i) => value !== 10 * i)).toBe(-1);
  });
});

describe('a graph', () => {
  test('that is replayed takes new arguments, before and after it is cut anew', async () => {
    const scheduler = newScheduler();
    const [bulk, x] = [scheduler.on(device, preemptible), counter(scheduler)];
    let [expected, salt] = [0, 0];
    const round = () => {
      for (let i = 0; i < 40; i++) {
        bulk.launch(step, one, x.readWrite(), true, null, ++salt);
        expected = stepped(expected, 0, salt);
      }
    };
    for (const slicing of [LONG_SLICES, {}, SHORT_SLICES]) {
      setSlicing(slicing);
      for (let i = 0; i < 30; i++) await untilReplayed(scheduler, 40, round);
    }
    expect(await read(x)).toBe(expected);
  });

  test('that is recorded keeps the order of its kernels, copies and bodies', async () => {
    setSlicing(LONG_SLICES);
    const scheduler = newScheduler();
    const [bulk, x, y] = [scheduler.on(device, preemptible), counter(scheduler), counter(scheduler)];
    const graph = await scheduler.record(() => {
      y.set(Int32Array.of(7));
      bulk.launch(step, one, x.readWrite(), true, y.read(), 1);
      bulk.run([y.write(), x.read()], ([to, from], { stream }) => {
        cu.setAsync(to.pointer, 0, 1, stream);
        cu.copyAsync(to.pointer, from.pointer, 4, stream);
      });
      for (const salt of [2, 3]) bulk.launch(step, one, x.readWrite(), true, y.read(), salt);
    });
    let expected = 0;
    for (let round = 0; round < 30; round++) {
      graph.launch();
      const first = stepped(expected, 7, 1);
      expected = stepped(stepped(first, first, 2), first, 3);
      expect(await read(x)).toBe(expected);
    }
  });

  test.skipIf(!hasPartitions)("keeps each kernel on its own place's SMs", async () => {
    setSlicing(LONG_SLICES);
    const [places, markSm] = [await split([8, 16]), await compileMarkSm()];
    const scheduler = newScheduler();
    const seen = places.map(() => scheduler.data({ dtype: 'uint8', shape: [256], fill: 0 }));
    const graph = await scheduler.record(() => {
      for (const [index, place] of places.entries())
        scheduler
          .on(place, preemptible)
          .launch(markSm, { grid: 4 * place.smCount, block: 512 }, seen[index].readWrite());
    });
    for (let round = 0; round < 10; round++) await graph.launch().done;
    for (const [index, place] of places.entries()) {
      const marks = await seen[index].get();
      expect(new Set([...marks.keys()].filter((sm) => marks[sm]))).toEqual(await smsOf(place));
    }
  });

  describe.skipIf(!isSimulated)('follows the times of its nodes', () => {
    /** Gives what launches a graph of 12 kernels, checks its result, and counts the kernels and graphs launched. */
    async function chain(scheduler) {
      const [bulk, x] = [scheduler.on(device, preemptible), counter(scheduler)];
      const salts = [...Array(12).keys()];
      const graph = await scheduler.record(() => {
        for (const salt of salts) bulk.launch(step, one, x.readWrite(), true, null, salt);
      });
      let expected = 0;
      return async () => {
        const calls = await callsDuring(['cuLaunchKernel', 'cuGraphLaunch'], () => graph.launch().done);
        for (const salt of salts) expected = stepped(expected, 0, salt);
        expect(await read(x)).toBe(expected);
        return calls;
      };
    }

    const soon = { timeout: 20_000, interval: 1 };

    test('as it is joined and divided, and leaves no piece behind', async () => {
      const [before, scheduler] = [census().slice(-2), newScheduler()];
      setSlicing(LONG_SLICES);
      const launch = await chain(scheduler);
      expect(await launch()).toEqual([12, 0]);
      await expect.poll(launch, soon).toEqual([0, 1]);
      setSlicing(SHORT_SLICES);
      await expect.poll(launch, soon).toEqual([12, 0]);
      await scheduler.close();
      expect(census().slice(-2)).toEqual(before);
    });

    test('even after a new cut has failed', async () => {
      setSlicing(LONG_SLICES);
      const launch = await chain(newScheduler());
      simulator.fail('cuGraphInstantiateWithFlags', 0, 2);
      const builds = await callsDuring(['cuGraphInstantiateWithFlags'], () =>
        expect.poll(launch, soon).toEqual([0, 1]),
      );
      expect(builds).toEqual([2]);
    });
  });
});
