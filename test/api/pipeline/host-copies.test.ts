import { randomBytes } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { ExecPlace, Scheduler } from 'execplace';
import { afterEach, expect, test, vi } from 'vitest';
import { addon } from '../../../native/binding.js';
import { expectRejection, isPending, MIB, newGate, newScheduler, until } from '../../support/fixtures.js';
import { collect, range } from '../../support/pipelines.js';
import { runProgram } from '../../support/program.js';

const LARGE = 4 * MIB;
const noise = randomBytes(2 * LARGE);
const bytesFor = (item, length = LARGE) => noise.subarray(item, item + length);

afterEach(() => void vi.restoreAllMocks());

/** Sends an array to the device, so that its result is a download. */
function throughDevice(scope, array) {
  const data = scope.data(array);
  scope.on(ExecPlace.device(0)).run([data.readWrite()], () => {});
  return data;
}

/** The background's copies start only once the gate opens. */
function holdCopiesOut() {
  const [gate, { copyOutLater }] = [newGate(), addon];
  const spy = vi
    .spyOn(addon, 'copyOutLater')
    .mockImplementation((...args) => gate.opened.then(() => copyOutLater(...args)));
  return { started: (count) => until(() => spy.mock.calls.length === count), open: gate.open };
}

test('one array can carry every input, while earlier results are copied out', async () => {
  const array = Buffer.alloc(2 * LARGE);
  const lengthOf = (item) => LARGE + item * 77_777;
  const results = newScheduler().pipeline(range(12), (item, scope) => {
    const data = throughDevice(scope, array.subarray(0, bytesFor(item, lengthOf(item)).copy(array)));
    array.fill(0);
    return data;
  });
  const matches = (await collect(results)).map((bytes, item) => bytesFor(item, lengthOf(item)).equals(bytes));
  expect(matches).toEqual(range(12).map(() => true));
});

test.each([ArrayBuffer, SharedArrayBuffer])('a large copy fills just its part of a %o', async (Memory) => {
  const data = newScheduler().data(noise);
  for (const [start, length] of [
    [1, LARGE],
    [63, LARGE + 17],
    [MIB + 5, 1.5 * LARGE - 1],
  ]) {
    const [actual, expected] = [Buffer.from(new Memory(2 * LARGE)), Buffer.alloc(2 * LARGE)];
    await data.get({ into: actual.subarray(start, start + length), offset: 3, length });
    expected.set(bytesFor(3, length), start);
    expect(actual.equals(expected)).toBe(true);
  }
});

test('later items are copied in and downloaded while a result is copied out, up to the depth', async () => {
  const [scheduler, copies, here] = [newScheduler(), holdCopiesOut(), vi.spyOn(addon, 'copyOut')];
  const results = collect(
    scheduler.pipeline(range(5), (item, scope) => throughDevice(scope, bytesFor(item))),
  );
  await copies.started(4);
  expect(await isPending(results)).toBe(true);
  expect(scheduler.stats().copies).toBe(2 * 4);
  copies.open();
  expect(await results).toHaveLength(5);
  expect(here).not.toHaveBeenCalled();
});

test("an abort does not wait for a copy out, which keeps its block, and the scheduler's close does", async () => {
  const [scheduler, copies, controller] = [new Scheduler(), holdCopiesOut(), new AbortController()];
  let result: Promise<Uint8Array>;
  const submit = (item, scope) => {
    result = throughDevice(scope, bytesFor(item)).get();
    return result;
  };
  const results = collect(scheduler.pipeline([1], submit, { signal: controller.signal }));
  await copies.started(1);
  controller.abort();
  await expectRejection(results, 'ABORTED');
  scheduler.data(bytesFor(2));
  const closing = scheduler.close();
  expect(await isPending(closing)).toBe(true);
  copies.open();
  await closing;
  expect(bytesFor(1).equals(await result)).toBe(true);
});

test('large results can be transferred, and come through a host limit of two items', async () => {
  const scheduler = newScheduler({ hostMemoryLimit: 2 * LARGE });
  const results = scheduler.pipeline(range(6), (item, scope) => throughDevice(scope, bytesFor(item)), {
    depth: 2,
  });
  for (const [item, bytes] of (await collect(results)).entries()) {
    expect(bytesFor(item).equals(structuredClone(bytes, { transfer: [bytes.buffer] }))).toBe(true);
    expect(bytes.byteLength).toBe(0);
  }
});

test('a large result has a buffer of its own, which is not cleared first', async () => {
  const data = newScheduler().data(bytesFor(0), { dtype: 'int32' });
  const allocate = vi.spyOn(Buffer, 'allocUnsafeSlow');
  const { buffer } = await data.get();
  expect(allocate.mock.results.some(({ value }) => value.buffer === buffer)).toBe(true);
  expect(bytesFor(0).equals(Buffer.from(buffer))).toBe(true);
});

test.skipIf(availableParallelism() < 2)("all of a process's copies share one set of threads", async () => {
  const [first, later] = await runProgram(`
    import { readdirSync, readFileSync } from 'node:fs';
    const nameOf = (id) => { try { return readFileSync('/proc/self/task/' + id + '/comm', 'utf8').trim(); } catch {} };
    for (const schedulers of [1, 3]) {
      await Promise.all(Array.from({ length: schedulers }, () => new Scheduler().data(new Uint8Array(${LARGE})).get()));
      print(readdirSync('/proc/self/task').filter((id) => nameOf(id) === 'execplace copy'));
    }`);
  expect(first).not.toEqual([]);
  expect(later).toEqual(first);
});

test.skipIf(availableParallelism() < 2)('a large copy is made even if no thread can start', async () => {
  const printed = await runProgram(`
    const libc = (await import('koffi')).default.load('libc.so.6');
    const scheduler = new Scheduler();
    const setStackBytes = (bytes) => {
      const attributes = Buffer.alloc(128);
      libc.func('int pthread_attr_init(void*)')(attributes);
      libc.func('int pthread_attr_setstacksize(void*, size_t)')(attributes, bytes);
      return libc.func('int pthread_setattr_default_np(void*)')(attributes);
    };
    print(setStackBytes(2 ** 60));
    const large = scheduler.data(new Uint8Array(${LARGE}).fill(7));
    setStackBytes(8 << 20);
    print((await large.get()).every((byte) => byte === 7));`);
  expect(printed).toEqual([0, true]);
});
