// Which of a recording's loops become one kernel.
import { expect, test } from 'vitest';
import { ConjugateGradients } from '../../../examples/conjugate-gradients/solver.js';
import { callsDuring, isSimulated } from '../../support/driver.js';
import { MIB, newScheduler, read } from '../../support/fixtures.js';
import { chain, DOUBLE, device, distinct, fusedBy, INCREMENT, map, N, vector } from '../../support/fusion.js';
import { checkKernelsWithNvrtc } from '../../support/nvrtc.js';

checkKernelsWithNvrtc();

/** Records and launches the function's tasks, and tells how many were fused. */
async function fusedIn(scheduler, submit, options?) {
  const graph = await scheduler.record(() => void submit(scheduler.on(device)), options);
  return fusedBy(scheduler, () => graph.launch());
}

const scalar = (scheduler, fill?) => scheduler.data({ dtype: 'int32', shape: [], fill });

test('temporaries need no room, and the graph still shows the tasks as they were made', async () => {
  const scheduler = newScheduler({ memoryLimit: 9 * MIB });
  const [x, y] = [1, 0].map((fill) => scheduler.data({ dtype: 'int32', shape: [MIB], fill }));
  const graph = await scheduler.record(() => void chain(scheduler, x, y));
  expect(await fusedBy(scheduler, () => graph.launch())).toBe(3);
  expect(scheduler.stats()).toMatchObject({ tasks: 3, replayedTasks: 3 });
  expect([graph.toGraphology().order, graph.toGraphology().size]).toEqual([3, 2]);
  expect(await distinct(y)).toEqual([9]);
});

test('return ends only its own stage, and what a stage does not write stays', async () => {
  const scheduler = newScheduler();
  const [x, y] = [vector(scheduler, 7), vector(scheduler)];
  const fused = await fusedIn(scheduler, (gpu) => {
    gpu.parallelFor(N, { x: x.readWrite() }, 'if (i % 2) return; x[i] = x.extent(0);');
    map(gpu, x, y, DOUBLE);
  });
  expect([fused, await distinct(x), await distinct(y)]).toEqual([2, [N, 7], [2 * N, 14]]);
});

test("a stage that reads another iteration's element gets a kernel of its own, whichever comes first", async () => {
  const scheduler = newScheduler();
  const [x, y] = [scheduler.data(Int32Array.from({ length: N }, (_, i) => i)), vector(scheduler)];
  const reverse = `b[i] = a[${N - 1} - i];`;
  const fused = await fusedIn(scheduler, (gpu) => [
    map(gpu, x, y, reverse),
    map(gpu, y, x, reverse),
    map(gpu, x, y, reverse),
  ]);
  expect([fused, await read(x), await read(y)]).toEqual([0, 0, N - 1]);
});

test('an array that is shorter than the loop is not held in registers', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data({ dtype: 'int32', shape: [2], fill: 0 });
  const step = (gpu) => gpu.parallelFor(N, { x: x.readWrite() }, 'if (i < 2) x[i] += 1;');
  expect(await fusedIn(scheduler, (gpu) => [step(gpu), step(gpu)])).toBe(0);
  expect(await distinct(x)).toEqual([2]);
});

test("one stage's preamble does not reach another stage", async () => {
  const scheduler = newScheduler();
  const x = vector(scheduler, -3);
  const step = (gpu, preamble) =>
    gpu.parallelFor(N, { x: x.readWrite() }, 'x[i] = min(x[i], short(5));', { preamble });
  const preambleOf = (amount) => `__device__ int min(int a, short) { return a + ${amount}; }`;
  const steps = (gpu) => [step(gpu, preambleOf(100)), step(gpu, ''), step(gpu, preambleOf(20))];
  expect([await fusedIn(scheduler, steps), await distinct(x)]).toEqual([2, [25]]);
});

test('reductions share a pass over a temporary, and their finishes and a scalar loop join the next loop', async () => {
  const scheduler = newScheduler();
  const [x, y] = [scheduler.data(Int32Array.from({ length: N }, (_, i) => i)), vector(scheduler)];
  const [sum, most, both] = [scalar(scheduler), scalar(scheduler), scalar(scheduler)];
  const submit = (gpu) => {
    const t = vector(scheduler);
    map(gpu, x, t, DOUBLE);
    gpu.parallelFor(N, { t: t.read(), sum: sum.reduce('sum') }, 'sum += t[i];');
    gpu.parallelFor(N, { t: t.read(), most: most.reduce('max') }, 'most = max(most, t[i]);');
    t.close();
    gpu.parallelFor([], { sum: sum.read(), most: most.read(), both: both.write() }, 'both = sum + most;');
    gpu.parallelFor(N, { both: both.read(), y: y.write() }, 'y[i] = both;');
  };
  const [kernels] = await kernelsOf(async () => expect(await fusedIn(scheduler, submit)).toBe(7));
  expect(kernels).toBe(isSimulated ? 2 : undefined);
  const expected = [N * (N - 1), 2 * (N - 1), (N + 2) * (N - 1)];
  expect([await read(sum), await read(most), await read(both)]).toEqual(expected);
  expect(await distinct(y)).toEqual([expected[2]]);
});

const kernelsOf = async (action) =>
  isSimulated ? callsDuring(['cuGraphAddKernelNode'], action) : [void (await action())];

test('a scalar loop that updates its own input does not join the next loop, whose blocks would each do so', async () => {
  const scheduler = newScheduler();
  const [count, y] = [scalar(scheduler, 0), vector(scheduler)];
  const fused = await fusedIn(scheduler, (gpu) => {
    gpu.parallelFor([], { count: count.readWrite() }, 'count += 1;');
    gpu.parallelFor(N, { both: count.read(), y: y.write() }, 'y[i] = both;');
  });
  expect([fused, await distinct(y)]).toEqual([0, [1]]);
});

test('a loop on the device stops at the same iteration, however that falls within a round', async () => {
  const scheduler = newScheduler();
  const [x, count, limit, isRunning] = [
    vector(scheduler),
    scalar(scheduler),
    scalar(scheduler),
    scalar(scheduler),
  ];
  const gpu = scheduler.on(device);
  const addOne = () => gpu.parallelFor(N, { x: x.readWrite(), count: count.read() }, 'x[i] += count >= 0;');
  const iterate = () => {
    addOne();
    const args = { count: count.readWrite(), limit: limit.read(), isRunning: isRunning.write() };
    gpu.parallelFor([], args, 'isRunning = ++count != limit;');
    addOne();
  };
  const countsOf = async (graph, stopAt) => {
    x.set(new Int32Array(N));
    count.set(Int32Array.of(0));
    limit.set(Int32Array.of(stopAt));
    isRunning.set(Int32Array.of(stopAt));
    graph.launch();
    return [await read(count), ...(await distinct(x))];
  };
  const recording = scheduler.record(iterate, { while: isRunning, atMost: 39 });
  const [kernels] = await kernelsOf(() => recording);
  expect(kernels).toBe(isSimulated ? 2 + 32 * 2 : undefined);
  for (const stopAt of [0, 1, 2, 31, 32, 33, 38, 39, 40, 100]) {
    const expected = Math.min(stopAt, 39);
    expect(await countsOf(await recording, stopAt)).toEqual([expected, 2 * expected]);
  }
  for (const times of [1, 3, 32, 37])
    expect(await countsOf(await scheduler.record(iterate, { times }), 2)).toEqual([times, 2 * times]);
});

test('conjugate gradients has three kernels an iteration, and gives the same bits', async () => {
  const solve = async (fuse) => {
    const scheduler = newScheduler({ fuse });
    const b = scheduler.data({ dtype: 'float64', shape: [20, 20], fill: 1 });
    const solver = new ConjugateGradients(scheduler, device, b, 1e-6);
    solver.start();
    const [kernels] = await kernelsOf(async () => (await solver.recordLoop(100)).launch());
    return { kernels, iterations: await read(solver.iterations), x: await solver.x.get() };
  };
  const [fused, apart] = [await solve(true), await solve(false)];
  expect([fused.kernels, apart.kernels]).toEqual(isSimulated ? [2 + 32 * 3, 2 + 6] : [undefined, undefined]);
  expect([fused.iterations, fused.x]).toEqual([apart.iterations, apart.x]);
  expect(fused.iterations).toBeGreaterThan(20);
});

test('many rounds that feed each other share one kernel', async () => {
  const scheduler = newScheduler();
  const [x, y] = [vector(scheduler, 0), vector(scheduler)];
  const rounds = (gpu) => {
    for (let round = 0; round < 60; round++)
      for (const [a, b, body] of [
        [x, y, DOUBLE],
        [y, x, INCREMENT],
        [x, y, INCREMENT],
      ])
        map(gpu, a, b, body);
  };
  const graph = await scheduler.record(() => rounds(scheduler.on(device)));
  expect(await fusedBy(scheduler, () => graph.launch())).toBe(180);
  // Two loops, and the 18 stages of six rounds.
  if (isSimulated) expect(await callsDuring(['cuLibraryUnload'], () => scheduler.close())).toEqual([3]);
});
