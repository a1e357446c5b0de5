import { DataPlace, ExecPlace, Kernel, KernelModule, Scheduler } from 'execplace';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { compileForDevice } from '../../../src/work/kernels/compiler.js';
import { parametersIn } from '../../../src/work/kernels/ptx.js';
import { kernelIn, variableIn } from '../../../src/work/kernels/symbols.js';
import { callsDuring, isSimulated, simulator } from '../../support/driver.js';
import {
  compileAdd,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newScheduler,
  one,
  openGpuPlaces,
  read,
  untilReplayed,
} from '../../support/fixtures.js';
import { describeEachNvrtc } from '../../support/nvrtc.js';
import { runNode, runProgram } from '../../support/program.js';

const device = ExecPlace.device(0);
const { places, close } = await openGpuPlaces();
afterAll(close);

const source = `
  __constant__ int taps[3] = {1, 2, 3};
  __device__ int total = 5, spare[2];
  static __device__ short hidden = 1;
  __device__ __managed__ int shared;
  namespace { __device__ char unnamed[3]; }
  template <class T> __device__ T zero;
  template __device__ double zero<double>;
  struct Pair { int a, b; __device__ int sum() const { return a + b; } };
  __device__ inline int tap(int i) { return taps[i]; }
  __device__ float accumulate(float a, float b) { return a + b; }

  extern "C" __global__ void accumulate(int i) { total += tap(i); }
  namespace ops {
  __constant__ Pair pair{20, 22};
  static __global__ void __launch_bounds__(32) fetch(int* x) { *x = total; }
  template <class T, unsigned N> __global__ void scale(T* x) { static int calls; *x *= N + 0 * calls++; }
  template __global__ void scale<unsigned, 4>(unsigned*);
  template __global__ void scale<float, 2>(float*);
  }
  __global__ void put(int* x) { *x = ops::pair.sum() + hidden++ + unnamed[0]++; }
  __global__ void put(float* x, float value) { *x = value; }`;

const WORD = { dtype: 'int32', shape: [1] };

async function open(scheduler = newScheduler()) {
  const module = await KernelModule.compile({ source });
  onTestFinished(() => module.close());
  const accumulate = await module.kernel({ name: 'accumulate', params: ['int32'] });
  const fetch = await module.kernel({ name: 'ops::fetch', params: ['int32*'] });
  const taps = scheduler.global(module, 'taps', { dtype: 'int32', shape: [3] });
  const total = scheduler.global(module, 'total', WORD);
  const add = (index, place = device) =>
    scheduler.on(place).launch(accumulate, one, index, taps.read(), total.readWrite());
  return { scheduler, module, accumulate, fetch, taps, total, add };
}

describe('a variable', () => {
  test.each(['a device', 'a small partition', 'a borrowed green context'])(
    'starts as its initializer, and is shared by the kernels at %s',
    async (kind) => {
      const { scheduler, fetch, taps, total, add } = await open();
      const x = counter(scheduler);
      expect([...(await taps.get()), await read(total)]).toEqual([1, 2, 3, 5]);
      add(2, places[kind]);
      taps.set(Int32Array.of(10, 20, 30));
      add(0, places['a large partition']);
      taps.set(Int32Array.of(200), { offset: 1 });
      add(1, places[kind]);
      scheduler.on(places[kind]).launch(fetch, one, x.write(), total.read());
      expect([await read(x), await read(total)]).toEqual([218, 218]);
    },
  );

  test.each([{}, { debug: true }])('is data for any task, with %j', async (options) => {
    const { scheduler, fetch, taps, total, add } = await open(newScheduler(options));
    const [x, plain] = [counter(scheduler, { fill: 100 }), await compileAdd()];
    for (const place of [device, host, places['a borrowed context']])
      scheduler.on(place).launch(plain, one, total.readWrite(), 1);
    scheduler.on(device).copy(x, taps.rows(1, 2));
    add(1);
    scheduler
      .on(device)
      .parallelFor(3, { taps: taps.read(), total: total.readWrite() }, 'if (i == 2) total[0] += taps[i];');
    scheduler.on(host).run([total.readWrite()], ([view]) => view[0]++);
    scheduler.on(device).launch(fetch, one, x.write(), total.read());
    expect(await read(x)).toBe(112);
  });

  test('is kept up to date in replay and in a recording', async () => {
    const { scheduler, taps, total, add } = await open();
    let expected = 5;
    await untilReplayed(scheduler, 16, () => {
      taps.set(Int32Array.of(expected % 7, 0, 0));
      for (let i = 0; i < 16; i++) add(0);
      expected += 16 * (expected % 7);
    });
    const graph = await scheduler.record(() => {
      add(1);
      taps.set(Int32Array.of(0, 1000, 0));
      add(1, places['a small partition']);
    });
    taps.set(Int32Array.of(0, 7, 0));
    graph.launch();
    graph.launch();
    expect(await read(total)).toBe(expected + 3007);
  });

  test('has one logical data at a time, and keeps its contents for the next', async () => {
    const { scheduler, module, total } = await open();
    const other = newScheduler();
    expectThrow(() => scheduler.global(module, '::total', WORD), 'BUSY', /is data #2 'total'.* already/);
    total.set(Int32Array.of(8));
    total.close();
    const again = scheduler.global(module, 'total', WORD);
    expect(await read(again)).toBe(8);
    again.set(Int32Array.of(9));
    again.close();
    expectThrow(() => other.global(module, 'total', WORD), 'BUSY', /another scheduler/);
    await scheduler.wait();
    expect(await read(other.global(module, 'total', WORD))).toBe(9);
  });

  test('is not shared with another compilation', async () => {
    const first = await open();
    const { scheduler, fetch, total } = await open(first.scheduler);
    await first.add(0).done;
    expect(await read(total)).toBe(5);
    expectThrow(
      () => scheduler.on(device).launch(fetch, one, null, first.total.read()),
      'INVALID_ARGUMENT',
      /another module/,
    );
  });

  test('is refused wherever a kernel would see another copy', async () => {
    const { scheduler, accumulate, total, add } = await open();
    const borrowed = places['a borrowed context'];
    expectThrow(() => add(0, borrowed), 'UNSUPPORTED', /variables are in .* device 0/);
    expectThrow(() => add(0, host), 'UNSUPPORTED', /Use Kernel.compile/);
    expectThrow(
      () => scheduler.on(device).launch(accumulate, one, 0, total.readWrite(DataPlace.host())),
      'INVALID_ARGUMENT',
      /Leave the data place out/,
    );

    await using module = await KernelModule.compile({ source });
    const x = counter(scheduler);
    scheduler
      .on(borrowed)
      .launch(await module.kernel({ name: 'put(int*)', params: ['int32*'] }), one, x.write());
    expect(await read(x)).toBe(43);
    expectThrow(
      () => scheduler.global(module, 'total', WORD),
      'UNSUPPORTED',
      /in use at the borrowed context/,
    );
  });

  test.runIf(isSimulated)('is on the device that is named, where its kernels then run', async () => {
    await using module = await KernelModule.compile({ source });
    const accumulate = await module.kernel({ name: 'accumulate', params: ['int32'] });
    const scheduler = newScheduler();
    const total = scheduler.global(module, 'total', { ...WORD, device: 1 });
    const addAt = (place) => scheduler.on(place).launch(accumulate, one, 1, total.readWrite());
    total.set(Int32Array.of(40));
    addAt(ExecPlace.device(1));
    expect(await read(total)).toBe(42);
    expectThrow(() => addAt(device), 'UNSUPPORTED', /device 1/);
    expectThrow(
      () => scheduler.global(module, 'spare', { dtype: 'int32', shape: [2], device: 0 }),
      'UNSUPPORTED',
      /device 1/,
    );
  });

  test.runIf(isSimulated)('can be had after a failure of the driver', async () => {
    const { scheduler, module } = await open();
    const bind = () => scheduler.global(module, 'hidden', { dtype: 'int16', shape: [] });
    simulator.fail('cuLibraryGetGlobal', 0, 999);
    expectThrow(bind, 'CUDA_ERROR', /'hidden'.*cuLibraryGetGlobal/);
    expect(await read(bind())).toBe(1);
  });

  test.runIf(isSimulated)(
    'that a launch uses with no access is a race, which the simulator reports',
    async () => {
      const { stderr } = await runNode([
        '--input-type=module',
        '-e',
        `
      import { ExecPlace, KernelModule, Scheduler } from 'execplace';
      const module = await KernelModule.compile({ source: ${JSON.stringify(source)} });
      const accumulate = await module.kernel({ name: 'accumulate', params: ['int32'] });
      const scheduler = new Scheduler();
      const total = scheduler.global(module, 'total', { dtype: 'int32', shape: [] });
      const gpu = (priority) => scheduler.on(ExecPlace.device(0), { priority });
      await gpu(0).launch(accumulate, { grid: 1, block: 1 }, 0, total.readWrite()).done;
      for (let i = 0; i < 64; i++) gpu(i % 2).launch(accumulate, { grid: 1, block: 1 }, 0);
      await scheduler.close();`,
      ]);
      expect(stderr).toMatch(/race.*kernel accumulate/);
    },
  );

  test('that is __constant__ cannot be written by a kernel', async () => {
    const { scheduler, accumulate, fetch, taps } = await open();
    const gpu = scheduler.on(device);
    for (const write of [
      () => gpu.launch(accumulate, one, 0, taps.readWrite()),
      () => gpu.launch(fetch, one, taps.rows(0, 1).write()),
      () => gpu.parallelFor(3, { taps: taps.write() }, 'taps[i] = 0;'),
      () => gpu.parallelFor(3, { sum: taps.rows(0, 1).reduce('sum') }, 'sum += 1;'),
    ])
      expectThrow(write, 'INVALID_ARGUMENT', /cannot write .*'taps'.* __constant__/);
    expect(scheduler.stats().tasks).toBe(0);
  });

  test.each([
    ['spare', WORD, 'INVALID_ARGUMENT', /has 8 bytes, but dtype and shape give 4/],
    [
      'pair',
      WORD,
      'INVALID_ARGUMENT',
      /no variable 'pair'. It has hidden, ops::pair, shared, spare, taps, total, unnamed, zero<double>\./,
    ],
    ['shared', WORD, 'UNSUPPORTED', /__managed__/],
    ['spare', { ...WORD, fill: 1 }, 'INVALID_ARGUMENT', /fill/],
    [7, WORD, 'INVALID_ARGUMENT', /name/],
  ])('%s with %j is refused', async (name, options, code, message) => {
    const { scheduler, module } = await open();
    expectThrow(() => scheduler.global(module, name, options), code, message);
  });
});

describe('a kernel', () => {
  test('is an instantiation of a template, with its params checked and its occupancy known', async () => {
    const { scheduler, module } = await open();
    const name = 'ops::scale<unsigned, 4>';
    await expectRejection(module.kernel({ name, params: [] }), 'INVALID_ARGUMENT', /has 1 parameters/);
    const scale = await module.kernel({ name, params: ['int32*'] });
    const x = counter(scheduler, { fill: 3 });
    scheduler.on(device).launch(scale, one, x.readWrite());
    expect(await read(x)).toBe(12);
    expect(scale.occupancy(places['a borrowed context'], { block: 32 })).toBe(
      scale.occupancy(device, { block: 32 }),
    );
  });

  test.runIf(isSimulated)('shares one compilation and one library with the others', async () => {
    await using module = await KernelModule.compile({ source });
    await module.kernel({ name: 'accumulate', params: ['int32'] });
    const calls = await callsDuring(['nvrtcCompileProgram', 'cuLibraryLoadData'], () =>
      module.kernel({ name: 'ops::fetch', params: ['int32*'] }),
    );
    expect(Object.values(calls)).toEqual([0, 0]);
  });

  test('and a variable can be had before any device is open', async () => {
    const printed = await runProgram(`
      import { KernelModule } from 'execplace';
      const module = await KernelModule.compile({ source: ${JSON.stringify(source)} });
      const accumulate = await module.kernel({ name: 'accumulate', params: ['int32'] });
      const scheduler = new Scheduler();
      const total = scheduler.global(module, 'total', { dtype: 'int32', shape: [] });
      total.set(Int32Array.of(10));
      scheduler.on(ExecPlace.device(0)).launch(accumulate, { ...one, cooperative: true }, 2, total.readWrite());
      print((await total.get())[0]);`);
    expect(printed).toEqual([13]);
  });
});

test("an error in a module's source carries the log", async () => {
  await expectRejection(
    KernelModule.compile({ source: '\n__global__ void k() { missing(); }' }),
    'COMPILE_FAILED',
    /module[\s\S]*kernel\.cu[(:]2.*missing/,
  );
});

/** The same names must be found in the simulator's PTX and in the real one. */
function testNames(compile) {
  test('kernels and variables go by their names in the source', async () => {
    const { ptx } = await compile({ text: source, name: '', options: [], headers: [] });
    expect(
      ['accumulate', 'ops::scale<unsigned,4>', '&ops::scale<float, 2u>', 'put(float *, float)'].map((name) =>
        kernelIn(ptx, name),
      ),
    ).toEqual(['accumulate', '_ZN3ops5scaleIjLj4EEEvPT_', '_ZN3ops5scaleIfLj2EEEvPT_', '_Z3putPff']);
    expectThrow(
      () => kernelIn(ptx, 'put'),
      'INVALID_ARGUMENT',
      /overloaded. Name one of put\(float\*, float\), put\(int\*\)/,
    );
    expectThrow(
      () => kernelIn(ptx, 'fetch'),
      'INVALID_ARGUMENT',
      /It has accumulate, ops::fetch, ops::scale<float, 2u>, ops::scale<unsigned int, 4u>, put\./,
    );
    expectThrow(
      () => kernelIn(ptx, 'ops::scale<int, 1>'),
      'INVALID_ARGUMENT',
      /template has ops::scale<float, 2u>.*explicit instantiation/,
    );

    const names = ['taps', 'total', 'hidden', 'shared', 'unnamed', 'zero<double>', 'ops::pair'];
    expect(names.map((name) => variableIn(ptx, name)).map(({ space, bytes }) => `${space} ${bytes}`)).toEqual(
      [
        '__constant__ 12',
        '__device__ 4',
        '__device__ 2',
        '__managed__ 4',
        '__device__ 3',
        '__device__ 8',
        '__constant__ 8',
      ],
    );
    expectThrow(
      () => variableIn(ptx, 'calls'),
      'INVALID_ARGUMENT',
      /It has hidden, ops::pair, shared, spare, taps, total, unnamed, zero<double>\./,
    );
    expect(parametersIn(ptx, '_Z3putPff').map(({ kind }) => kind)).toEqual(['integer', 'float']);
  });

  test("the toolkit's types go by their usual names, and its own variables are not listed", async () => {
    const text = `#include <cooperative_groups.h>
      #include <cuda_fp16.h>
      __constant__ half2 pair;
      template <class T> __global__ void clear(T* x) { *x = T(); }
      template __global__ void clear<half>(half*);`;
    const { ptx } = await compile({ text, name: '', options: [], headers: [] });
    expect(kernelIn(ptx, 'clear<half>')).toMatch(/^_Z5clear/);
    expectThrow(() => variableIn(ptx, 'other'), 'INVALID_ARGUMENT', /It has pair\./);
  });
}
testNames((module) => compileForDevice(module, 90));
describeEachNvrtc(testNames);

describe('close', () => {
  test('of a module waits for its launches and closes its kernels, but leaves its data', async () => {
    const { scheduler, module, total, add } = await open();
    const gate = newGate();
    scheduler.on(host).run([total.readWrite()], () => gate.opened);
    add(0);
    const late = module.kernel({ name: 'put(int*)', params: ['int32*'] });
    const closed = module.close();
    await expectRejection(late, 'CLOSED');
    expectThrow(() => add(0), 'CLOSED', /accumulate/);
    expectThrow(() => scheduler.global(module, 'hidden', WORD), 'CLOSED', /module/);
    expect(await isPending(closed)).toBe(true);
    gate.open();
    await closed;
    expect(await read(total)).toBe(6);
  });

  const ordersOf = (items) =>
    items.length === 0
      ? [[]]
      : items.flatMap((item) =>
          ordersOf(items.filter((other) => other !== item)).map((rest) => [item, ...rest]),
        );

  test.runIf(isSimulated)('in any order leaks nothing', async () => {
    const live = () => ['libraries', 'allocations'].map((kind) => simulator.live(kind));
    const before = live();
    for (const order of ordersOf(['module', 'accumulate', 'total', 'scheduler', 'partition'])) {
      const parts = {
        ...(await open(new Scheduler())),
        partition: await places['a large partition'].split([8]),
      };
      const task = parts.add(0, parts.partition.places[0]);
      parts.total.set(Int32Array.of(1));
      for (const name of order) await parts[name].close();
      await task.done;
      expect(live(), `${order}`).toEqual(before);
    }
  });
});

test('a float that params declares as an integer, or the reverse, is warned of once', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const mixed = {
    name: 'mixed',
    source: '__global__ void mixed(float a, long long b, double c, unsigned short d, unsigned e) {}',
  };
  const params = ['int32', 'float64', { bytes: 8 }, 'float16', 'int32'];
  for (let i = 0; i < 2; i++) await (await Kernel.compile({ ...mixed, params })).close();
  expect(warn.mock.calls.map(([message]) => message)).toEqual([
    expect.stringMatching(/0 of kernel 'mixed' is a float, but params\[0\] is int32/),
    expect.stringMatching(/1 of kernel 'mixed' is a 64-bit integer or a pointer, but params\[1\] is float64/),
  ]);
});
