import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import { afterAll, describe, expect, test } from 'vitest';
import {
  compileAxpy,
  expectRejection,
  expectThrow,
  host,
  newScheduler,
  one,
  openGpuPlaces,
  read,
} from '../../support/fixtures.js';

const { places, close } = await openGpuPlaces();
afterAll(close);
const axpy = await compileAxpy();

describe.each(Object.entries({ 'the host': host, ...places }))('at %s', (_, place) => {
  test('a bad launch or run throws, changes nothing, and the scheduler goes on', async () => {
    const scheduler = newScheduler();
    const executor = scheduler.on(place);
    const x = scheduler.data(Float32Array.of(2));
    const y = scheduler.data({ dtype: 'float32', shape: [1] });
    const ints = scheduler.data(Int32Array.of(1));
    const foreign = newScheduler().data(Float32Array.of(1));
    const good = [1, 1, x.read(), y.write()];

    const launches = [
      [one, good.slice(1), /takes 4 arguments \(int32, float32, const float32\*, float32\*\), but got 3/],
      [one, [...good, 1], /but got 5/],
      [one, [...good, x.read()], /but got 5/],
      [one, good.with(0, 1.5), /kernel 'axpy'.*params\[0\] \(int32\) must be an integer.*got 1.5/],
      [one, good.with(0, 2 ** 31), /to 2147483647, but got 2147483648/],
      [one, good.with(0, 1n), /params\[0\]/],
      [one, good.with(1, '1'), /params\[1\] \(float32\)/],
      [one, good.with(1, 1e39), /range of float32/],
      [one, good.with(2, x), /must be an access.*but got data #1 \(float32\[1\]\)/],
      [one, good.with(2, undefined), /must be an access/],
      [one, good.with(2, new Float32Array(1)), /but got Float32Array\(1\)/],
      [one, good.with(2, ints.read()), /access to float32 data/],
      [one, good.with(2, scheduler.token().read()), /access to float32 data/],
      [one, good.with(3, x.read()), /declares the pointer const/],
      [one, good.with(2, foreign.read()), /another scheduler/],
      [one, good.with(2, x.read(DataPlace.managed())).with(3, x.write()), /also uses it/],
      [undefined, good, /geometry must be/],
      [{ grid: 1 }, good, /block must be a number or/],
      [{ ...one, shared: 4 }, good, /no option 'shared'/],
      [{ ...one, grid: -1 }, good, /grid.x/],
      [{ ...one, grid: 2.5 }, good, /grid.x/],
      [{ ...one, grid: 2 ** 31 }, good, /grid.x must be an integer from 0 to 2147483647/],
      [{ ...one, grid: [1, 65536] }, good, /grid.y must be an integer from 0 to 65535/],
      [{ ...one, grid: [] }, good, /grid.x/],
      [{ ...one, grid: [1, 1, 1, 1] }, good, /grid must be/],
      [{ ...one, block: 0 }, good, /block.x/],
      [{ ...one, block: 1025 }, good, /block.x must be an integer from 1 to 1024/],
      [{ ...one, block: [1, 1, 65] }, good, /block.z/],
      [{ ...one, block: [64, 32] }, good, /at most 1024 threads/],
      [{ ...one, sharedBytes: 2 ** 20 }, good, /sharedBytes/],
    ];
    for (const [geometry, args, message] of launches) {
      expectThrow(() => executor.launch(axpy, geometry, ...args), 'INVALID_ARGUMENT', message);
    }
    expectThrow(() => executor.launch(Promise.resolve(axpy), one, ...good), 'INVALID_ARGUMENT', /a Kernel/);
    expectThrow(() => executor.run(y.write(), () => {}), 'INVALID_ARGUMENT', /array of accesses/);
    expectThrow(() => executor.run([y.write(), x], () => {}), 'INVALID_ARGUMENT', /access 1/);
    expectThrow(() => executor.run([y.write()]), 'INVALID_ARGUMENT', /a function/);
    expectThrow(
      () => executor.run([y.write(), foreign.read()], () => {}),
      'INVALID_ARGUMENT',
      /another scheduler/,
    );

    expect(scheduler.stats()).toMatchObject({ tasks: 0, copies: 0, deviceBytes: 0 });
    await expectRejection(y.get(), 'UNINITIALIZED_DATA');
    executor.launch(axpy, one, 1, 3, x.read(), x.readWrite());
    expect(await read(x)).toBe(8);
  });

  test('unwritten and closed data are refused at submission', async () => {
    const scheduler = newScheduler();
    const executor = scheduler.on(place);
    const unwritten = scheduler.data({ dtype: 'float32', shape: [1] });
    const closed = scheduler.data(Float32Array.of(1));
    const cases = [
      [
        unwritten,
        unwritten.read(),
        'UNINITIALIZED_DATA',
        /^Cannot read data #1 \(float32\[1\]\): it was never written/,
      ],
      [closed, closed.read(), 'CLOSED', /^Cannot use data #2 \(float32\[1\]\): it is closed$/],
    ];
    closed.close();
    closed[Symbol.dispose]();
    for (const [data, access, code, message] of cases) {
      expectThrow(() => executor.launch(axpy, one, 1, 1, access, data.write()), code, message);
      expectThrow(() => executor.run([data.readWrite()], () => {}), code, message);
      await expectRejection(data.get(), code, message);
    }
    expectThrow(() => closed.set(Float32Array.of(1)), 'CLOSED');
  });
});

test('a task cannot ask for memory that its place does not reach', () => {
  const scheduler = newScheduler();
  const x = scheduler.data(Float32Array.of(1));
  expectThrow(
    () => scheduler.on(host).run([x.read(DataPlace.device(0))], () => {}),
    'INVALID_ARGUMENT',
    /cannot reach/,
  );
  expectThrow(() => x.read(ExecPlace.device(0)), 'INVALID_ARGUMENT', /a DataPlace, but got device 0/);
});

test('bad options are refused by name', () => {
  for (const options of [{ memoryLimit: -1 }, { hostConcurrency: 0 }, { replay: true }, { memory: 1 }]) {
    expectThrow(() => new Scheduler(options), 'INVALID_ARGUMENT', Object.keys(options)[0]);
  }
  for (const options of [{ priority: 0.5 }, { name: 3 }, { prio: 1 }]) {
    expectThrow(() => newScheduler().on(host, options), 'INVALID_ARGUMENT', Object.keys(options)[0]);
  }
  expectThrow(
    () => newScheduler().on(DataPlace.host()),
    'INVALID_ARGUMENT',
    /execution place.*got host memory/,
  );
});

test('a closed scheduler refuses everything but another close', async () => {
  const scheduler = new Scheduler();
  const executor = scheduler.on(ExecPlace.device(0));
  const x = scheduler.data(Float32Array.of(1));
  const before = x.get();
  const closing = scheduler.close();
  const actions = [
    () => scheduler.data(Float32Array.of(1)),
    () => scheduler.token(),
    () => scheduler.on(host),
    () => executor.launch(axpy, one, 1, 1, null, null),
    () => executor.run([], () => {}),
    () => x.set(Float32Array.of(2)),
  ];
  for (const action of actions) expectThrow(action, 'CLOSED', /scheduler is closed/);
  await expectRejection(x.get(), 'CLOSED');
  await closing;
  x.close();
  await Promise.all([scheduler[Symbol.asyncDispose](), scheduler.wait(), scheduler.trim()]);
  expect(await before).toEqual(Float32Array.of(1));
});

test('what the program holds goes into JSON as its description', () => {
  const scheduler = newScheduler();
  const x = scheduler.data(Int32Array.of(1));
  const task = scheduler.on(host).run([x.read()], function look() {});
  expect(JSON.parse(JSON.stringify([x, x.read(), task, ExecPlace.device(0)]))).toEqual([
    'data #1 (int32[1])',
    'read() of data #1 (int32[1])',
    "Task #1 ('look')",
    'device 0',
  ]);
});
