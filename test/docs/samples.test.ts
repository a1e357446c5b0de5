// Every sample of the README and docs/ has an entry here, which supplies its free names and checks what it did.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { ExecPlace, Kernel, Scheduler } from 'execplace';
import { cApi } from 'execplace/c';
import { Python } from 'execplace/python';
import koffi from 'koffi';
import { transformWithEsbuild } from 'vite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { addon } from '../../native/binding.js';
import { compileForDevice } from '../../src/work/kernels/compiler.js';
import { cu, driverPath, foreignContext, isSimulated } from '../support/driver.js';
import { expectRejection, newGate, newScheduler, split } from '../support/fixtures.js';
import { hasPackages, importFile, pythonPath } from '../support/python.js';
import { blocksOf, pages } from './pages.js';
import { enterNewFolder, runFragment, runWhole } from './run-sample.js';

/** The reference's blocks are declarations. */
const blocks = pages.filter((page) => page !== 'docs/api.md').flatMap(blocksOf);
const samples = new Map(
  blocks.filter(({ language }) => !['sh', 'text'].includes(language)).map((x) => [x.name, x.code]),
);
const taken = new Set<string>();

function take(name: string): string {
  if (!samples.has(name))
    throw new Error(`There is no sample '${name}' among:\n${[...samples.keys()].join('\n')}`);
  taken.add(name);
  return samples.get(name);
}

function whole(name: string): void {
  const code = take(name);
  test(name, () => runWhole(code));
}

/** `check` gets `run(surroundings)`, and a scheduler that is among them. */
function fragment(name: string, check, { skip = false } = {}): void {
  const code = take(name);
  test(name, { skip }, async () => {
    enterNewFolder();
    const scheduler = newScheduler();
    const run = (surroundings = {}) => runFragment(code, { ...usual, scheduler, ...surroundings });
    await check(run, scheduler);
  });
}

const device = ExecPlace.device(0);
const N = 4;
const geometry = { grid: 1, block: N };

const kernelSource = (name, parameters, statement) =>
  `extern "C" __global__ void ${name}(${parameters}) { const int i = threadIdx.x; ${statement}; }`;
const compile = (name, params, parameters, statement) =>
  Kernel.compile({ name, params, source: kernelSource(name, parameters, statement) });

const INCREMENT = ['float* x', 'x[i] += 1'] as const;
const [IN, OUT] = ['const float32*', 'float32*'];
const [increment, twice, product, shift] = await Promise.all([
  compile('increment', [OUT], ...INCREMENT),
  compile('twice', [IN, OUT], 'const float* x, float* y', 'y[i] = 2 * x[i]'),
  compile('product', [IN, IN, OUT], 'const float* w, const float* x, float* y', 'y[i] = w[i] * x[i]'),
  compile('shift', ['float32', IN, OUT], 'float by, const float* x, float* y', 'y[i] = x[i] + by'),
]);

const SCALE = {
  source: `#include "ops.cuh"
    namespace ops {
    template <class T> __global__ void scale(int n, T by, T* x) { if (isWithin(n)) x[threadIdx.x] *= by; }
    }`,
  text: 'static_assert(TILE == 16, ""); __device__ inline bool isWithin(int n) { return threadIdx.x < n; }',
};

const usual = {
  ExecPlace,
  Kernel,
  Scheduler,
  place: device,
  geometry,
  increment,
  classify: product,
  classes: N,
};

const all = (value: number, length = N) => new Float32Array(length).fill(value);
const blank = (scheduler, shape = [N]) => scheduler.data({ dtype: 'float32', shape });
const bitsOf = (value: number) => new Int32Array(Float32Array.of(value).buffer)[0];
const fillAsync = (pointer, value, count, stream) =>
  device.activate(() => cu.setAsync(pointer, bitsOf(value), count, stream));
const closeLater = (...things) =>
  onTestFinished(async () => void (await Promise.all(things.map((x) => x.close()))));

whole('README.md#execplace js');
whole('docs/guide.md#guide js');
whole('docs/modules.md#modules js');
whole('docs/places.md#partitions js');
whole('docs/fusion.md#fusion js');
whole('docs/solvers.md#solvers js');
whole('docs/solvers.md#loops-on-the-device js');

fragment('docs/guide.md#kernels js', async (run, scheduler) => {
  const text = kernelSource('increment', ...INCREMENT);
  const { capability } = addon.deviceLimits(0);
  const { cubin } = await compileForDevice({ text, name: 'increment', options: [], headers: [] }, capability);
  const { scale, increment } = await run({ ...SCALE, image: cubin });
  closeLater(scale, increment);

  const x = scheduler.data(all(2));
  scheduler.on(device).launch(scale, geometry, N, 10, x.readWrite());
  scheduler.on(device).launch(increment, geometry, x.readWrite());
  expect(await x.get()).toEqual(all(21));
});

fragment('docs/guide.md#data js', async (run) => {
  const { a, b, c, token } = await run();
  expect([a.shape, await a.get(), await b.get()]).toEqual([[2, 3], all(0, 6), all(0, 6)]);
  await expectRejection(c.get(), 'UNINITIALIZED_DATA');
  expect(token.read().dtype).toBeUndefined();
});

fragment('docs/guide.md#data js-1', async (run) => {
  const { halves, weights } = await run({ fileBytes: Buffer.alloc(12, '803f', 'hex') });
  expect(await halves.get()).toEqual(Uint16Array.of(0x3e00, 0xc000));
  expect(await weights.get()).toEqual(new Uint16Array(6).fill(0x3f80));
});

fragment('docs/views.md#views js', async (run) => {
  const { cache } = await run();
  await expectRejection(cache.rows(2, 3).get(), 'UNINITIALIZED_DATA');
});

fragment('docs/guide.md#tasks js', async (run, scheduler) => {
  const scale = await Kernel.compile({
    source: SCALE.source,
    name: 'ops::scale<float>',
    params: ['int32', 'float32', OUT],
    options: ['-DTILE=16'],
    headers: { 'ops.cuh': SCALE.text },
  });
  closeLater(scale);
  const [a, b] = [blank(scheduler, [2, 3]), blank(scheduler, [2, 3])];
  await run({ scale, a, b, token: scheduler.token(), library: cu, writeFile });
  expect(readFileSync('b.bin')).toEqual(Buffer.from(Float32Array.of(10, 20, 30, 40, 50, 60).buffer));
});

fragment('docs/places.md#borrowed-contexts js', async (run, scheduler) => {
  const context = foreignContext();
  const library = { context, destroyContext: () => cu.destroyContext(context) };
  const x = scheduler.data(all(1));
  await run({ library, x });
  expect(await x.get()).toEqual(all(2));
});

fragment('docs/solvers.md#parallelfor js', async (run, scheduler) => {
  const x = scheduler.data(all(1));
  await run({ gpu: scheduler.on(device), x });
  expect((await x.get())[0]).toBeCloseTo(0.841345, 5);
});

fragment('docs/solvers.md#grids js', async (run, scheduler) => {
  const x = blank(scheduler, [1000]);
  await run({ partition: { places: await split([16, 'rest']) }, x });
  expect(await x.get()).toEqual(all(0, 1000).map((_, i) => i));
});

fragment('docs/servers.md#in-a-server js', async (run, scheduler) => {
  const { handle } = await run({ weights: scheduler.data(all(3)), decode: async (request) => all(request) });
  expect(await handle(2, new AbortController().signal)).toEqual(all(6));
  await expectRejection(handle(2, AbortSignal.abort()), 'DEPENDENCY_FAILED', /was aborted/);
});

fragment('docs/batching.md#batching js', async (run) => {
  const { printed } = await run({ classify: twice, geometryFor: (rows) => ({ grid: 1, block: N * rows }) });
  expect(printed).toEqual(['2,4,6,8', '10,12,14,16']);
});

fragment('docs/batching.md#several-inputs-and-outputs js', async (run) => {
  const { start, end } = await run({
    model: ([, , first, last], { stream }) =>
      [first, last].map(({ pointer }, i) => fillAsync(pointer, i + 1, 128, stream)),
    tokens: new Int32Array(128),
    mask: new Uint8Array(128),
    signal: new AbortController().signal,
  });
  expect([start, end]).toEqual([all(1, 128), all(2, 128)]);
});

fragment('docs/servers.md#stopping js', async (run) => {
  const scheduler = new Scheduler();
  const [gate, log, exit] = [newGate(), vi.fn(), vi.fn()];
  scheduler.on(ExecPlace.host()).run([], () => gate.opened);
  await run({ scheduler, log, graceMs: 20, process: { exit } });
  expect(exit).toHaveBeenCalledExactlyOnceWith(1);
  expect(log).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('Running on the host: Task #1'));
});

fragment('docs/failures.md#kernel-faults js', async (run, scheduler) => {
  const [fault, server, log] = [new AbortController(), { close: vi.fn() }, vi.fn()];
  vi.spyOn(scheduler, 'faultSignal', 'get').mockReturnValue(fault.signal);
  await run({ server, log });
  expect(server.close).not.toHaveBeenCalled();
  fault.abort(new Error('a fault'));
  expect([log.mock.calls, server.close.mock.calls]).toEqual([[['a fault']], [[]]]);
});

fragment('docs/metrics.md#figures-for-each-place js', async (run) => {
  expect((await run()).printed).toHaveLength(1);
});

fragment('docs/metrics.md#prometheus js', async (run, scheduler) => {
  await scheduler.on(ExecPlace.host()).run([], () => {}).done;
  const { serveMetrics } = await run();
  const response = { setHeader: vi.fn(), end: vi.fn() };
  await serveMetrics(response);
  expect(response.end.mock.calls[0][0]).toContain(
    'execplace_tasks_done_total{model="bert",place="the host place",priority="0"} 1',
  );
});

fragment('docs/servers.md#an-allocator js', async (run) => {
  const pool = { take: vi.fn((bytes) => cu.allocate(bytes)), give: vi.fn(cu.free) };
  const { scheduler } = await run({ pool });
  const x = scheduler.data(all(1));
  scheduler.on(device).launch(increment, geometry, x.readWrite());
  expect(await x.get()).toEqual(all(2));
  await scheduler.close();
  expect(pool.take).toHaveBeenCalledExactlyOnceWith(expect.any(Number), 0);
  expect(pool.give).toHaveBeenCalledExactlyOnceWith(pool.take.mock.results[0].value);
});

fragment('docs/guide.md#blocks-that-run-together js', async (run, scheduler) => {
  const solve = await compile('solve', ['float32*'], 'float* x', 'if (i == 0) atomicAdd(x, 1.f)');
  const x = scheduler.data(all(0));
  const { grid } = await run({ solve, x, place: device });
  expect([grid, (await x.get())[0]]).toEqual([2 * device.smCount, grid]);
});

fragment('docs/isolation.md#isolation js', async (run) => {
  const { partition, small, rest, urgent, bulk } = await run();
  closeLater(partition);
  // To CUDA, a lower number is more urgent.
  const describe = (_, { place, stream }) => [place.smCount, BigInt.asIntN(32, cu.streamPriority(stream))];
  expect(await urgent.run([], describe).done).toEqual([small.smCount, -1n]);
  expect(await bulk.run([], describe).done).toEqual([rest.smCount, 0n]);
});

fragment('docs/preemption.md#preemption js', async (run, scheduler) => {
  const { urgent, bulk } = await run();
  // A stream that is lent to a body has work that can run.
  let task: unknown;
  await urgent.run([], () => {
    task = bulk.run([], () => 'bulk').done;
    while (scheduler.stats().preemptions === 0);
  }).done;
  expect(await task).toBe('bulk');
});

fragment('docs/colocate.md#colocation js', async (run, scheduler) => {
  const [weights, state] = [scheduler.data(all(3)), scheduler.data(all(0))];
  const { colocation, answer, train } = await run({ weights, state, step: increment });
  const [scores] = await Promise.all([answer(all(2)), train(5)]);
  await colocation.close();
  expect([scores, await state.get()]).toEqual([all(6), all(5)]);
});

fragment('docs/pipelines.md#pipelines js', async (run, scheduler) => {
  const frames = [1, 2, 3, 4, 5, 6].map((id) => ({ id, pixels: all(id) }));
  const { printed } = await run({ frames, weights: scheduler.data(all(3)) });
  expect(printed).toEqual(frames.map(({ id }) => `${id} ${3 * id}`));
});

fragment('docs/pipelines.md#pipelines js-1', async (run) => {
  writeFileSync('in.raw', all(1));
  async function transform(chunk, scope) {
    const x = scope.data(new Float32Array(Uint8Array.from(chunk).buffer));
    scope.on(device).launch(increment, geometry, x.readWrite());
    return new Uint8Array((await x.get()).buffer);
  }
  await run({ transform });
  expect(readFileSync('out.raw')).toEqual(Buffer.from(all(2).buffer));
});

fragment('docs/pipelines.md#a-choice-of-places js', async (run, scheduler) => {
  const chunks = Array.from({ length: 12 }, (_, index) => scheduler.data(all(index)));
  closeLater((await run({ chunks })).partition);
  expect(await Promise.all(chunks.map((x) => x.get()))).toEqual(chunks.map((_, index) => all(index + 1)));
});

const jobModule = take('docs/pool.md#a-job-module js');
const poolProgram = take('docs/pool.md#on-one-machine js');

test('docs/pool.md#on-one-machine js', async () => {
  enterNewFolder();
  writeFileSync('job.mjs', jobModule);
  await runWhole(poolProgram.replace("'./job.mjs'", JSON.stringify(resolve('job.mjs'))));
});

const workload = take('docs/lab.md#a-workload js');

fragment('docs/lab.md#from-a-program js', async (run) => {
  writeFileSync('workload.mjs', workload);
  writeFileSync('kernels.mjs', 'export const { classify, reindex } = globalThis;');
  const onProgress = vi.fn();
  const { devices, result } = await run({
    reindex: twice,
    trainedWeights: all(3),
    input: all(2),
    entries: N,
    wholeGrid: geometry,
    signal: new AbortController().signal,
    onProgress,
  });
  expect(devices).toHaveLength(ExecPlace.deviceCount());
  expect(result.complete).toBe(true);
  expect(result.trials.map(({ arrangement }) => arrangement)).toEqual(['shared', 'priority', 'partition']);
  expect(result.trials[2].tasks).toMatchObject([
    { role: 'urgent', name: 'product' },
    { role: 'bulk', name: 'twice' },
  ]);
  expect(onProgress).toHaveBeenCalledTimes(4);
  expect(readFileSync('sweep.html', 'utf8')).toContain(`16 + ${device.smCount - 16} SMs`);
});

fragment('docs/traces.md#traces js', async (run, scheduler) => {
  const [fast, bulk] = await split([16, 'rest']);
  const [image, blurred, result] = [scheduler.data(all(1)), blank(scheduler), blank(scheduler)];
  const { trace, printed } = await run({ fast, bulk, blur: twice, score: twice, image, blurred, result });
  expect(await result.get()).toEqual(all(4));
  expect(trace.criticalPath().spans.map(({ name }) => name)).toEqual(['blur', 'twice']);
  expect(printed).toEqual([fast, bulk].map(() => expect.stringMatching(/: [\d.e-]+ of [\d.]+ ms$/)));
  const { traceEvents } = JSON.parse(readFileSync('trace.json', 'utf8'));
  expect(traceEvents).toContainEqual(expect.objectContaining({ name: 'blur' }));
  expect(readFileSync('tasks.dot', 'utf8')).toMatch(/^digraph.*blur.*->/s);
});

fragment('docs/replay.md#automatic-replay js', async (run, scheduler) => {
  const [current, next] = [scheduler.data(all(0)), blank(scheduler)];
  await run({ gpu: scheduler.on(device), diffuse: shift, steps: 100, dt: 2, current, next });
  expect(await current.get()).toEqual(all(99 * 100));
});

fragment('docs/replay.md#recording js', async (run, scheduler) => {
  const multiply = vi.fn((from, to, stream) => cu.copyAsync(to.pointer, from.pointer, to.byteLength, stream));
  const { printed } = await run({
    gpu: scheduler.on(device),
    n: N,
    encode: twice,
    multiply,
    input: scheduler.data(all(0)),
    output: blank(scheduler),
    batches: [all(1), all(2)],
  });
  expect(printed).toEqual(['Float32Array(4) [ 2, 2, 2, 2 ]', 'Float32Array(4) [ 4, 4, 4, 4 ]']);
  expect(multiply).toHaveBeenCalledOnce();
});

fragment('docs/sharing.md#adopting-memory js', async (run, scheduler) => {
  const [pointer, stream] = [device.activate(() => cu.allocate(4 * N)), device.pickStream()];
  fillAsync(pointer, 7, N, stream);
  const { x } = await run({ pointer, stream, rows: 2, columns: N / 2, owner: {} });
  expect(await x.get()).toEqual(all(7));
  await scheduler.close();
  device.activate(() => cu.free(pointer));
});

fragment('docs/sharing.md#lending-data js', async (run, scheduler) => {
  const enqueue = (pointer, [count], _strides, _dtype, stream) => fillAsync(pointer, 7, count, stream);
  const x = scheduler.data(all(1));
  await run({ x, stream: device.pickStream(), library: { enqueue } });
  expect(await x.get()).toEqual(all(7));
});

fragment('docs/sharing.md#state-at-a-place js', async (run, scheduler) => {
  const partition = await device.split([16]);
  closeLater(partition);
  const factorize = (handle, { pointer }, stream) => cu.setAsync(pointer, bitsOf(handle), N, stream);
  const [cublas, a] = [{ create: () => 7, destroy: vi.fn(), factorize }, scheduler.data(all(1))];
  await run({ place: partition.places[0], cublas, a });
  expect(await a.get()).toEqual(all(7));
  await partition.close();
  expect(cublas.destroy).toHaveBeenCalledExactlyOnceWith(7);
});

const cBody = take('docs/sharing.md#the-c-api c');

fragment('docs/sharing.md#the-c-api js', async (run, scheduler) => {
  writeFileSync('sample.c', cBody);
  const flags = ['-std=c99', '-Wall', '-Wextra', '-Werror', '-shared', '-fPIC', `-I${cApi.include}`, '-I.'];
  execFileSync('cc', [...flags, join(import.meta.dirname, 'addon.c'), '-ldl', '-o', 'addon.so']);
  const library = koffi.load(resolve('addon.so'));
  library.func('void open_driver(const char*)')(driverPath);
  const init = vi.fn(library.func('uint32_t init(uint64_t)'));
  const myAddon = { init, library, scaleAddress: koffi.address(library.symbol('scale', 'void*')) };

  const x = scheduler.data(all(1));
  await run({ myAddon, userData: 0n, x });
  expect(await x.get()).toEqual(all(2));
  expect(init).toHaveReturnedWith(1);
});

/** Saves the page's Python sample as model.py, and has its JavaScript sample open the tests' interpreter. */
function usePython(source: string): void {
  writeFileSync('model.py', source);
  const { open } = Python;
  const opening = vi.spyOn(Python, 'open').mockImplementation((x) => open({ path: pythonPath, ...x }));
  onTestFinished(() => opening.mockRestore());
}

const model = take('docs/python.md#python python');
const classifier = take('docs/capture.md#captured-python-bodies python');
const withTorch = { skip: isSimulated || !hasPackages('torch') };

fragment(
  'docs/python.md#python js',
  async (run, scheduler) => {
    usePython(model);
    const [x, y] = [scheduler.data(all(1, 512)), blank(scheduler, [512])];
    const net = await (await run({ x, y })).model.get('net');

    const sums = await (await (await net.get('weight')).call('sum', 1)).call('tolist');
    const bias = await (await net.get('bias')).call('tolist');
    expect([...(await y.get())]).toEqual(sums.map((sum, i) => expect.closeTo(0.5 * (sum + bias[i]), 2)));
  },
  withTorch,
);

fragment(
  'docs/capture.md#captured-python-bodies js',
  async (run, scheduler) => {
    usePython(classifier);
    const answers = [];
    const requests = [1, 1, 1, 0].map((value) => all(value, 512));
    const net = await (await run({ requests, respond: (x) => answers.push([...x]) })).model.get('net');
    const bias = await (await net.get('bias')).call('tolist');
    expect([answers[2], answers[3], scheduler.stats().replayedTasks]).toEqual([answers[0], bias, 2]);
  },
  withTorch,
);

fragment(
  'docs/two-models.md#serving-two-models js',
  async (run) => {
    const driven = await importFile(new URL('../bindings/python/driven.py', import.meta.url));
    await driven.call('reset', driverPath);
    const copy = await driven.body('copy', { capture: true });
    let read = 0;
    function* endless() {
      while (true) yield all(read++);
    }
    const stored = [];
    const { batcher, registry, stop } = await run({
      classify: copy,
      embed: copy,
      width: N,
      documents: endless(),
      store: (vector) => stored.push(vector),
    });
    await vi.waitUntil(() => stored.length >= 3, 10_000);
    expect(stored.slice(0, 3)).toEqual([all(0), all(1), all(2)]);
    // Two in flight, and at most one on its way to `store`.
    expect(read - stored.length).toBeLessThanOrEqual(3);
    expect(await registry.metrics()).toContain('latency_target_met 1');

    const requests = [all(1), all(2), all(3)];
    const answers = Promise.all(requests.map((features) => batcher.run(features)));
    await stop();
    expect(await answers).toEqual(requests);
    // The warm-up made every capture: three for each size of batch, and four for the bulk model.
    expect((await driven.call('kinds')).replaceAll('e', '')).toHaveLength(3 * 4 + 4);
  },
  { skip: !hasPackages('numpy') },
);

test('every sample has an entry', () => {
  expect([...samples.keys()].filter((name) => !taken.has(name))).toEqual([]);
});

test('Node.js 20 can parse every sample', async () => {
  for (const { name, code } of blocks.filter(({ language }) => language === 'js')) {
    const builtFor = async (target) => (await transformWithEsbuild(code, 'sample.mjs', { target })).code;
    expect(await builtFor('node20.17'), name).toBe(await builtFor('esnext'));
  }
});
