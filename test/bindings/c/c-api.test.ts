import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ExecPlace } from 'execplace';
import { CBody, cApi } from 'execplace/c';
import koffi from 'koffi';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { driverPath, isSimulated, simulator } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newLatch,
  newScheduler,
  one,
  openGpuPlaces,
  read,
  split,
  until,
} from '../../support/fixtures.js';
import { survivorsOf } from '../../support/growth.js';
import { runProgram } from '../../support/program.js';

const folder = mkdtempSync(join(tmpdir(), 'execplace-c-'));
afterAll(() => rmSync(folder, { recursive: true }));

function build(compiler, source, ...flags) {
  const output = join(folder, `${source}.out`);
  const strict = ['-Wall', '-Wextra', '-Werror', `-I${cApi.include}`];
  execFileSync(compiler, [...strict, join(import.meta.dirname, source), ...flags, '-o', output]);
  return output;
}

const library = koffi.load(build('cc', 'bodies.c', '-std=c99', '-shared', '-fPIC', '-ldl', '-pthread'));
library.func('void open_driver(const char*)')(driverPath);
// koffi unloads a library once it is collected, so a body owns its library as well as its memory.
const bodyOf = (name, memory?, from = library) =>
  CBody.from(koffi.address(from.symbol(name, 'void*')), {
    userData: memory && koffi.address(memory),
    owner: [from, memory],
  });
const [fill, copy] = [bodyOf('fill'), bodyOf('copy')];

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);

test('the header is strict C and C++, and includes nothing', () => {
  for (const language of [
    ['-xc', '-std=c99'],
    ['-xc++', '-std=c++11'],
  ]) {
    const flags = [
      ...language,
      '-nostdinc',
      '-pedantic-errors',
      '-fsyntax-only',
      join(cApi.include, 'execplace.h'),
    ];
    expect(spawnSync('cc', flags, { encoding: 'utf8' })).toMatchObject({ status: 0, stderr: '' });
  }
});

test('the header keeps every number, type and offset that it was released with', () => {
  expect(() => build('cc', 'released.c', '-std=c11', '-c')).not.toThrow();
});

test('a C program with no Node.js makes places and takes streams', () => {
  const program = build('cc', 'places.c', '-std=c99', '-ldl');
  const { status, stdout, stderr } = spawnSync(program, [cApi.library, driverPath], { encoding: 'utf8' });
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: 'ok\n', stderr: '' });
});

test("another addon takes streams from the pool that JavaScript's place has", async () => {
  const [place] = await split([8]);
  const ours = Array.from({ length: 4 }, () => place.pickStream());
  const pick = library.func('uint64_t pick(uint64_t, uint64_t)');
  expect(ours.map(() => BigInt(pick(cApi.entry, place.context)))).toEqual(ours);
});

describe('a C body', () => {
  test('runs on the lane, with its place active, and is told of each access', async () => {
    const { places, close } = await openGpuPlaces();
    const scheduler = newScheduler();
    const text = Buffer.alloc(4096);
    const body = bodyOf('describe', text).with(new Uint8Array(3));
    const data = [
      scheduler.data({ dtype: 'float32', shape: [2, 3] }),
      scheduler.token(),
      scheduler.data({ dtype: 'int8', shape: [0] }),
    ];
    for (const place of Object.values(places)) {
      await scheduler.on(place).run(
        data.map((each) => each.write()),
        body,
      ).done;
      const contexts = Array(3).fill(`0x${place.context.toString(16)}`);
      expect(JSON.parse(text.toString('utf8', 0, text.indexOf(0)))).toEqual([
        ...['execplace lane', contexts.join(' '), 0, 3],
        [1, 9, 24, [2, 3], [3, 1]],
        [0, 0, 0],
        [0, 1, 0, [0, 1]],
      ]);
    }
    await close();
  });

  test('finds each element type under the number that the header gives it', async () => {
    const names = 'int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64 float16 bfloat16'.split(
      ' ',
    );
    const scheduler = newScheduler();
    const text = Buffer.alloc(4096);
    const accesses = names.map((dtype) => scheduler.data({ dtype, shape: [] }).write());
    await scheduler.on(device).run(accesses, bodyOf('describe', text)).done;
    const views = JSON.parse(text.toString('utf8', 0, text.indexOf(0))).slice(4);
    const numbers = new Int32Array(koffi.view(library.func('void* dtypes()')(), 4 * names.length));
    expect(views.map(([, dtype]) => dtype)).toEqual([...numbers]);
  });

  test('is ordered among other tasks, and is called before its inputs are computed', async () => {
    const [a, b] = await split([8, 8]);
    const scheduler = newScheduler();
    const [x, y, latch] = [counter(scheduler), counter(scheduler), newLatch()];
    const word = Uint32Array.of(40);
    const fillWithForty = fill.with(word);
    word[0] = 0;
    scheduler.on(a).run([x.write()], fillWithForty);
    scheduler.on(b).launch(hold, one, latch.address, x.readWrite());
    scheduler.on(a).run([x.read(), y.write()], copy);
    const called = new Promise((resolve) => scheduler.on(b).run([y.read()], resolve));
    scheduler.on(b).launch(add, one, y.readWrite(), 1);
    await called;
    latch.open();
    expect(await read(y)).toBe(42);
  });

  test('runs while the JavaScript thread is busy', async () => {
    const scheduler = newScheduler();
    const flags = new Int32Array(new SharedArrayBuffer(8));
    const { done } = scheduler.on(device).run([], bodyOf('linger', flags));
    scheduler.stats();
    for (const end = Date.now() + 30_000; flags[0] === 0 && Date.now() < end; ) Atomics.wait(flags, 0, 0, 1);
    expect(flags[0]).toBe(1);
    flags[1] = 1;
    await done;
  });

  test.each([host, device])('keeps its owner alive while it runs at %s, and no longer', async (place) => {
    const scheduler = newScheduler();
    const flags = new Int32Array(new SharedArrayBuffer(8));
    onTestFinished(() => void flags.fill(1));
    const linger = koffi.address(library.symbol('linger', 'void*'));
    const submit = (owner) => {
      scheduler.on(place).run([], CBody.from(linger, { userData: koffi.address(flags), owner }));
      return new WeakRef(owner);
    };
    const owners = [submit({})];
    await until(() => flags[0] === 1);
    expect(await survivorsOf(owners)).toBe(1);
    flags[1] = 1;
    await scheduler.wait();
    expect(await survivorsOf(owners)).toBe(0);
  });

  test('takes turns with JavaScript bodies at a green context, and the event loop does not wait for it', async () => {
    const [place] = await split([8]);
    const [first, second] = [newScheduler(), newScheduler()];
    const flags = new Int32Array(new SharedArrayBuffer(8));
    onTestFinished(() => void flags.fill(1));
    first.on(place).run([], bodyOf('linger', flags));
    await until(() => flags[0] === 1);
    const x = counter(second);
    const others = [
      second.on(place).run([], () => flags[1]).done,
      second.on(place).run([x.write()], fill.with(Uint32Array.of(3))).done,
      second.record(() => second.on(place).run([], () => {})),
    ];
    expect(await isPending(Promise.race(others))).toBe(true);
    flags[1] = 1;
    expect((await Promise.all(others))[0]).toBe(1);
    expect(await read(x)).toBe(3);
  });

  test.skipIf(!isSimulated)(
    "leaves CUDA 12.4 a spare for each of a tenant's streams, and the picked ones",
    async () => {
      const printed = await runProgram(
        `import koffi from 'koffi';
      import { CBody } from 'execplace/c';
      import { addon } from './dist/native/binding.js';
      import { kernelStreamsFor, streamsFor } from './dist/places/queue-share.js';
      const [place] = (await ExecPlace.device(0).split([8])).places;
      const owner = koffi.load(process.env.BODIES);
      const linger = koffi.address(owner.symbol('linger', 'void*'));
      const flags = new Int32Array(new SharedArrayBuffer(8));
      const { done } = new Scheduler().on(place).run([], CBody.from(linger, { userData: koffi.address(flags), owner }));
      while (flags[0] === 0) await new Promise((resolve) => setTimeout(resolve, 1));
      const leased = kernelStreamsFor(Infinity) + streamsFor('upload', Infinity) + streamsFor('download', Infinity);
      for (let i = 0; i < leased; i++) addon.createStream(place.info.handle, 0), place.pickStream();
      flags[1] = 1;
      await done;
      print('not blocked');`,
        { EXECPLACE_SIMULATOR_CUDA: '12.4', BODIES: join(folder, 'bodies.c.out') },
      );
      expect(printed).toEqual(['not blocked']);
    },
  );

  test('takes a stream of its place while JavaScript does', async () => {
    const [place] = await split([8]);
    const flag = new Int32Array(new SharedArrayBuffer(4));
    const body = bodyOf('pick_late', flag).with(BigUint64Array.of(cApi.entry));
    const { done } = newScheduler().on(place).run([], body);
    await until(() => flag[0] === 1);
    expect(place.pickStream()).not.toBe(0n);
    await done;
  });

  test('is not kept out by a recording that waits for memory behind it', async () => {
    const [place] = await split([8]);
    const scheduler = newScheduler({ memoryLimit: 2 ** 22 });
    const gpu = scheduler.on(place);
    await gpu.launch(add, one, counter(scheduler).readWrite(), 1).done;
    for (let i = 0; i < 4; i++) gpu.run([counter(scheduler).write()], fill.with(Uint32Array.of(1)));
    const [old, next] = [3, 2].map((units) => counter(scheduler, { shape: [units << 18] }));
    gpu.launch(add, one, old.write(), 1);
    old.close();
    const graph = await scheduler.record(() => gpu.run([next.write()], fill.with(Uint32Array.of(6))));
    graph.launch();
    expect(await read(next)).toBe(6);
  });

  test('runs at the host, and in a recording', async () => {
    const scheduler = newScheduler();
    const [x, y] = [counter(scheduler), counter(scheduler)];
    const graph = await scheduler.record(() => scheduler.on(device).run([x.read(), y.write()], copy));
    for (const word of [5, 6]) {
      scheduler.on(host).run([x.write()], fill.with(Uint32Array.of(word)));
      graph.launch();
      expect(await read(y)).toBe(word);
    }
  });

  test.each([host, device])('that fails at %s poisons only what it writes', async (place) => {
    const throwing = koffi.load(build('c++', 'throwing.cc', '-shared', '-fPIC'));
    const scheduler = newScheduler();
    const [x, y] = [counter(scheduler), counter(scheduler)];
    const executor = scheduler.on(place, { name: 'solve' });
    const refused = executor.run([x.write()], bodyOf('refuse')).done;
    const thrown = executor.run([], bodyOf('throwing', undefined, throwing)).done;
    executor.run([y.write()], fill.with(Uint32Array.of(1)));
    await Promise.all([
      expectRejection(refused, 'TASK_FAILED', /'solve'.*it returned 7: the matrix is singular$/),
      expectRejection(thrown, 'TASK_FAILED', /it threw out of range/),
      expectRejection(x.get(), 'DEPENDENCY_FAILED', /singular/),
    ]);
    expect(await read(y)).toBe(1);
  });

  test.skipIf(!isSimulated)('is not called after a driver error has cost it its input', async () => {
    const scheduler = newScheduler();
    const text = Buffer.alloc(4096);
    const x = scheduler.data(Int32Array.of(1));
    simulator.fail('cuMemcpyAsync', 0, 999);
    const { done } = scheduler.on(device).run([x.read()], bodyOf('describe', text));
    await expectRejection(done, 'DEPENDENCY_FAILED', /cuMemcpyAsync/);
    expect(text[0]).toBe(0);
    await scheduler.on(device).run([x.write()], fill.with(Uint32Array.of(2))).done;
    expect(await read(x)).toBe(2);
  });

  test('is refused bad input', () => {
    expectThrow(() => CBody.from(0n), 'INVALID_ARGUMENT', /that of a function/);
    expectThrow(() => CBody.from(Number(cApi.entry)), 'INVALID_ARGUMENT', /as a bigint/);
    expectThrow(() => CBody.from(cApi.entry, { userData: 1 }), 'INVALID_ARGUMENT', /userData/);
    expectThrow(() => fill.with(5), 'INVALID_ARGUMENT', /typed array/);
    expectThrow(() => fill.with(new Uint8Array(2 ** 23)), 'INVALID_ARGUMENT', /Pass them as data/);
  });
});
