// What reaches the driver, as the simulator counts it, and what happens when a call fails.
import { ExecPlace, Kernel, Scheduler } from 'execplace';
import { expect, test } from 'vitest';
import { callsDuring, census, cu, foreignContext, simulator } from '../support/driver.js';
import {
  compileAdd,
  counter,
  expectRejection,
  host,
  newScheduler,
  one,
  read,
  split,
} from '../support/fixtures.js';

const device = ExecPlace.device(0);
const add = await compileAdd();

test('closing everything leaves no handle, also after a refused split', async () => {
  const before = census();
  await expectRejection(device.split([64, 64, 64]), 'INVALID_ARGUMENT');
  const partition = await device.split([8, 16, 'rest']);
  const context = foreignContext();
  const borrowed = ExecPlace.fromContext(context);
  expect(simulator.live('streams')).toBe(0);

  const scheduler = new Scheduler();
  const x = scheduler.data(new Int32Array(100_000));
  for (const place of [...partition.places, borrowed]) {
    scheduler.on(place).launch(add, one, x.readWrite(), 1);
    scheduler.on(host).run([x.readWrite()], () => {});
  }
  await scheduler.wait();
  // One stream for each of a place's uploads, kernels and downloads.
  expect(simulator.live('streams')).toBe(12);
  await Promise.all([scheduler.close(), partition.close(), borrowed.release()]);
  expect(census()).toEqual(before);
  cu.destroyContext(context);
});

test('stats count what the driver is asked, and events are pooled', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const [launches, waits, records, creations] = await callsDuring(
    ['cuLaunchKernel', 'cuStreamWaitEvent', 'cuEventRecord', 'cuEventCreate'],
    async () => {
      for (let i = 0; i < 100; i++) await scheduler.on(device).launch(add, one, x.readWrite(), 1).done;
    },
  );
  // The fill has an event too, in flight together with the first launch's.
  expect({ launches, waits, records, creations }).toEqual({
    launches: 100,
    waits: 0,
    records: 101,
    creations: 2,
  });
  expect(scheduler.stats()).toMatchObject({ tasks: 100, streamWaits: 0, eventsRecorded: 101 });
});

test('the same source is compiled once, and loaded before compile resolves', async () => {
  const compile = (options) =>
    Kernel.compile({ name: 'k', params: [], source: '__global__ void k() {}', options });
  const calls = await callsDuring(['nvrtcCompileProgram', 'cuFuncLoad'], async () => {
    await Promise.all([compile([]), compile([])]);
    await Promise.all([compile([]), compile(['-DOTHER'])]);
  });
  expect(calls).toEqual([2, 4]);
});

test('the simulator says that it cannot run PTX', async () => {
  const image = '.version 7.0\n.target sm_70\n.visible .entry k() { ret; }';
  await expectRejection(Kernel.load({ image, name: 'k', params: [] }), 'UNSUPPORTED');
});

test.each([
  'cuLaunchKernel',
  'cuMemcpyAsync',
  'cuMemHostRegister',
  'cuEventCreate',
  'cuEventRecord',
  'cuEventQuery',
  'cuMemAlloc',
  'cuGreenCtxStreamCreate',
])('a failing %s is named, poisons what was in flight, and the scheduler goes on', async (name) => {
  const [a, b] = await split([8, 8]);
  const scheduler = newScheduler();
  const x = scheduler.data(new Int32Array(100_000));
  const chain = () => {
    for (let i = 0; i < 10; i++) scheduler.on(i % 2 ? a : b).launch(add, one, x.readWrite(), 1);
    scheduler.on(a).run([x.readWrite()], () => {});
    return read(x);
  };
  simulator.fail(name, 0, 999);
  await expect(chain()).rejects.toThrow(`${name} failed`);
  await expectRejection(x.get(), 'DEPENDENCY_FAILED', name);
  x.set(new Int32Array(100_000).fill(5));
  expect(await chain()).toBe(15);
});

test('a failed download loses nothing', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  await scheduler.on(device).launch(add, one, x.readWrite(), 4).done;
  simulator.fail('cuMemcpyAsync', 0, 999);
  await expectRejection(x.get(), 'CUDA_ERROR', /cuMemcpyAsync/);
  simulator.fail('cuMemcpyAsync', 0, 999);
  await expectRejection(
    scheduler.on(host).run([x.read()], () => {}).done,
    'DEPENDENCY_FAILED',
    /cuMemcpyAsync/,
  );
  expect(await read(x)).toBe(4);
});

test('a kernel that failed to load is loaded at its next use', async () => {
  const context = foreignContext();
  const place = ExecPlace.fromContext(context);
  simulator.fail('cuKernelGetFunction', 0, 2);
  await expectRejection(add.prepare(place), 'OUT_OF_MEMORY', /kernel 'add'.*cuKernelGetFunction/);
  await add.prepare(place);
  await place.release();
  cu.destroyContext(context);
});
