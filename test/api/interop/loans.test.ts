import { setTimeout } from 'node:timers/promises';
import { DataPlace, ExecPlace, memoryTypeOf, Scheduler } from 'execplace';
import { expect, test } from 'vitest';
import { cu, isSimulated, simulator } from '../../support/driver.js';
import {
  counter,
  expectRejection,
  host,
  isPending,
  newLatch,
  newScheduler,
  one,
  read,
  stepped,
  until,
} from '../../support/fixtures.js';
import { foreignStream, foreignWords, hold, neighbour, step } from '../../support/neighbour.js';

const device = ExecPlace.device(0);
const advance = (scheduler, data, salt) =>
  scheduler.on(device).launch(step, one, data.readWrite(), true, null, salt);

test('a loan is a view of the memory that tasks use', async () => {
  const scheduler = newScheduler();
  const x = scheduler.data({ dtype: 'float16', shape: [2, 3], fill: 1 });
  const view = await scheduler.on(device).run([x.read()], ([each]) => each).done;
  const loan = await scheduler.lend(x.read());
  expect({ ...loan }).toEqual(view);
  expect(scheduler.stats().bytesCopied).toBe(0);
  loan.close();
  loan.close();
});

test('without a stream, it comes once the contents are there', async () => {
  const scheduler = newScheduler();
  const [x, latch] = [counter(scheduler), newLatch()];
  scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
  const lending = scheduler.lend(x.read());
  expect(await isPending(lending)).toBe(true);
  latch.open();
  const loan = await lending;
  const words = new Int32Array(1);
  device.activate(() => cu.download(words, loan.pointer, 4));
  loan.close();
  expect(words[0]).toBe(1);
});

test('a read loan lets readers on, and holds writes and the close until its stream is done', async () => {
  const [copy, stream] = [foreignWords([0]), foreignStream()];
  const scheduler = newScheduler();
  const [x, y, latch] = [counter(scheduler, { fill: 3 }), counter(scheduler), newLatch()];
  const loan = await scheduler.lend(x.read(), { stream });
  scheduler.on(device).launch(step, one, y.write(), false, x.read(), 0);
  expect(await read(y)).toBe(3);
  await scheduler.wait();

  const { done } = advance(scheduler, x, 1);
  x.close();
  expect(await isPending(done)).toBe(true);
  neighbour.hold(stream, latch);
  neighbour.step(stream, copy.array.pointer, loan.pointer, 0);
  loan.close();
  expect(await isPending(done)).toBe(true);
  latch.open();
  await done;
  expect(copy.read()).toEqual([3]);
});

test('closed data is not reused while the borrower is still reading it', async () => {
  const [copy, stream] = [foreignWords([0]), foreignStream()];
  const scheduler = newScheduler();
  const [x, latch] = [counter(scheduler, { fill: 3 }), newLatch()];
  const loan = await scheduler.lend(x.read(), { stream });
  x.close();
  neighbour.hold(stream, latch);
  neighbour.step(stream, copy.array.pointer, loan.pointer, 0);
  loan.close();
  expect(await isPending(scheduler.wait())).toBe(true);
  await advance(scheduler, counter(scheduler), 9).done;
  latch.open();
  await scheduler.wait();
  expect(copy.read()).toEqual([3]);
});

test.each([
  ['device', undefined],
  ['pinned', DataPlace.host()],
  ['managed', DataPlace.managed()],
])('what a borrower writes in %s memory replaces every copy', async (type, at) => {
  const stream = foreignStream();
  const scheduler = newScheduler();
  const x = scheduler.data(Int32Array.of(2));
  advance(scheduler, x, 1);
  const before = read(x);
  const loan = await scheduler.lend(x.readWrite(at), { stream });
  const after = read(x);
  expect(await isPending(after)).toBe(true);
  neighbour.step(stream, loan.pointer, 0, 4);
  loan.close();
  expect([await before, await after]).toEqual([63, stepped(63, 0, 4)]);
  expect(memoryTypeOf(loan.pointer)).toBe(type);
});

test('a write loan gives data its first contents', async () => {
  const stream = foreignStream();
  const scheduler = newScheduler();
  const x = scheduler.data({ dtype: 'int32', shape: [1] });
  await expectRejection(scheduler.lend(x.read()), 'UNINITIALIZED_DATA');
  const loan = await scheduler.lend(x.write(), { stream });
  device.activate(() => cu.setAsync(loan.pointer, 6, 1, stream));
  loan.close();
  expect(await read(x)).toBe(6);
});

test('adopted data is lent back in its own memory, and another scheduler can adopt a loan', async () => {
  const foreign = foreignWords([1], 'managed');
  const [first, second] = [newScheduler(), newScheduler()];
  const x = first.adopt(foreign.array);
  advance(first, x, 1);
  const loan = await first.lend(x.readWrite());
  expect(loan.pointer).toBe(foreign.array.pointer);
  const y = second.adopt(loan);
  advance(second, y, 2);
  y.close();
  await second.wait();
  loan.close();
  expect(await read(x)).toBe(stepped(stepped(1, 0, 1), 0, 2));
});

test('poisoned data is not lent', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  scheduler.on(host).run([x.write()], () => Promise.reject(new Error('no contents')));
  await expectRejection(scheduler.lend(x.read()), 'DEPENDENCY_FAILED', /The loan of data #1.*no contents/);
});

test('a scheduler does not close while a loan is open, and is none the worse for trying', async () => {
  const scheduler = new Scheduler();
  const x = counter(scheduler);
  const lending = scheduler.lend(x.read());
  await expectRejection(scheduler.close(), 'BUSY', /data #1.*is on loan/);
  (await lending).close();
  advance(scheduler, x, 2);
  const result = read(x);
  await scheduler.close();
  expect(await result).toBe(2);
});

test('a loan whose stream cannot be followed ends all the same, and poisons what it wrote', async () => {
  const stream = foreignStream();
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const loan = await scheduler.lend(x.readWrite(), { stream });
  device.activate(() => cu.beginCapture(stream, 2));
  loan.close();
  device.activate(() => cu.destroyGraph(cu.endCapture(stream)));
  await expectRejection(x.get(), 'DEPENDENCY_FAILED', /The loan of data #1.*being captured/);
});

test.skipIf(!isSimulated)('a write loan does not hide that its input failed after it began', async () => {
  const stream = foreignStream();
  const scheduler = newScheduler();
  const [x, latch] = [counter(scheduler), newLatch()];
  scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
  const loan = await scheduler.lend(x.readWrite(), { stream });
  const calls = simulator.calls('cuEventQuery');
  simulator.fail('cuEventQuery', 0, 999);
  await until(() => simulator.calls('cuEventQuery') > calls + 8);
  latch.open();
  neighbour.finish(stream);
  await setTimeout(30);
  loan.close();
  await setTimeout(30);
  await expectRejection(scheduler.wait(), 'CUDA_ERROR', /cuEventQuery/);
});

test('a wait for the close of adopted data covers the borrower that held it up', async () => {
  const [foreign, stream] = [foreignWords([1]), foreignStream()];
  const scheduler = newScheduler();
  const [x, latch] = [scheduler.adopt(foreign.array), newLatch()];
  const loan = await scheduler.lend(x.read(), { stream });
  neighbour.hold(stream, latch);
  x.close();
  const waiting = scheduler.wait();
  loan.close();
  expect(await isPending(waiting)).toBe(true);
  latch.open();
  await waiting;
});

test('neither a loan nor finishInto keeps a task waiting for memory that will not come', async () => {
  const stream = foreignStream();
  const scheduler = newScheduler({ memoryLimit: 2 ** 20 });
  const loan = await scheduler.lend(counter(scheduler, { shape: [2 ** 17] }).read());
  const big = counter(scheduler, { shape: [3 * 2 ** 16] });
  scheduler.on(host).run([big.write()], async () => {});
  advance(scheduler, big, 1);
  big.close();
  await expectRejection(scheduler.finishInto(stream), 'OUT_OF_MEMORY');
  loan.close();
});

test('bad loans are refused', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  await expectRejection(scheduler.lend(x), 'INVALID_ARGUMENT', /such as x.read\(\)/);
  await expectRejection(scheduler.lend(scheduler.token().read()), 'INVALID_ARGUMENT', /access to data/);
  await expectRejection(scheduler.lend(x.read(), { stream: 5 }), 'INVALID_ARGUMENT', /CUstream/);
  await expectRejection(scheduler.lend(x.read(), { mode: 'read' }), 'INVALID_ARGUMENT', /no option/);
  await expectRejection(newScheduler().lend(x.read()), 'INVALID_ARGUMENT', /another scheduler/);
  x.close();
  await expectRejection(scheduler.lend(x.read()), 'CLOSED');
});
