import { setImmediate } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { expect, test } from 'vitest';
import { cu, isSimulated, simulator } from '../support/driver.js';
import {
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  MIB,
  mebibytes,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
  split,
  stepped,
} from '../support/fixtures.js';
import { expectLinear } from '../support/growth.js';
import { hold, step } from '../support/neighbour.js';

const device = ExecPlace.device(0);
const fail = () => Promise.reject(new Error('bad request'));
const advance = (executor, to, from, salt = 1) =>
  executor.launch(step, one, to.readWrite(), true, from?.read() ?? null, salt);

test('of 1,000 concurrent scopes, some fail and some are aborted, and the others get their results', async () => {
  const places = await split([16, 'rest']);
  const scheduler = newScheduler({ memoryLimit: MIB / 4 });
  const weights = counter(scheduler, { fill: 7 });
  const served = counter(scheduler, { keepOnSkip: true });

  async function serve(index) {
    const controller = new AbortController();
    const scope = scheduler.scope({ signal: controller.signal, priority: index % 2 });
    const gpu = scope.on(places[index % 2]);
    const x = scope.data({ dtype: 'int32', shape: [1024] });
    scope.on(host).run([x.write()], async ([values]) => {
      await setImmediate();
      if (index % 10 === 3) await fail();
      if (index % 10 === 7) controller.abort(new Error('client left'));
      values.fill(index);
    });
    for (const salt of [1, 2]) advance(gpu, x, weights, salt);
    scope.on(host).run([x.read(), served.readWrite()], ([, count]) => void count[0]++);
    const result = index % 20 < 10 ? read(x) : scope.wait().then(() => read(x));
    return result.catch((error) => error.cause.message).finally(() => scope.close());
  }

  const indices = Array.from({ length: 1000 }, (_, index) => index);
  const expected = (index) =>
    ({ 3: 'bad request', 7: 'client left' })[index % 10] ?? stepped(stepped(index, 7, 1), 7, 2);
  expect(await Promise.all(indices.map(serve))).toEqual(indices.map(expected));
  expect(await read(served)).toBe(800);
  await scheduler.wait();
  for (const data of [weights, served]) data.close();
  await scheduler.trim();
  expect(scheduler.stats().deviceBytes).toBe(0);
});

test("wait covers the scope's own tasks, held ones too, and nobody else's", async () => {
  const scheduler = newScheduler();
  const [mine, theirs] = [scheduler.scope(), scheduler.scope()];
  const [gate, latch, never] = [newGate(), newLatch(), newLatch()];
  theirs.on(device).launch(hold, one, never.address, null);
  scheduler.on(host).run([], () => newGate().opened);
  const x = counter(mine);
  mine.on(host).run([x.readWrite()], () => gate.opened);
  mine.on(device).launch(hold, one, latch.address, x.readWrite());
  const waiting = mine.wait();
  gate.open();
  expect(await isPending(waiting)).toBe(true);
  latch.open();
  await waiting;
  expect(await isPending(Promise.race([theirs.wait(), scheduler.wait()]))).toBe(true);
});

test("close frees the scope's data, leaves the rest, and refuses what comes later", async () => {
  const scheduler = newScheduler();
  const scope = scheduler.scope();
  const [own, shared, gpu] = [mebibytes(scope, 4), mebibytes(scheduler, 2), scope.on(device)];
  advance(gpu, own, undefined, 5);
  advance(gpu, shared, own, 0);
  await Promise.all([scope.close(), scope[Symbol.asyncDispose]()]);
  await scheduler.trim();
  expect(scheduler.stats().deviceBytes).toBe(2 * MIB);
  expect(await read(shared)).toBe(5);

  await expectRejection(own.get(), 'CLOSED');
  for (const call of [
    () => counter(scope),
    () => scope.token(),
    () => scope.on(host),
    () => advance(gpu, shared),
  ])
    expectThrow(call, 'CLOSED', /The scope is closed/);
});

test("a failure rejects its own scope's wait, once, and that of a scope whose task it cost", async () => {
  const scheduler = newScheduler();
  const [culprit, dependent, bystander] = [1, 2, 3].map(() => scheduler.scope());
  const x = counter(scheduler);
  culprit.on(host, { name: 'parse' }).run([x.write()], fail);
  for (const _ of [1, 2]) advance(dependent.on(device), counter(dependent), x);
  advance(bystander.on(device), counter(bystander));

  await Promise.all([scheduler.wait(), bystander.wait()]);
  await expectRejection(dependent.wait(), 'DEPENDENCY_FAILED', /^Task #2 .*skipped.*'parse'.*bad request$/);
  await expectRejection(culprit.close(), 'TASK_FAILED', /'parse'/);
  await Promise.all([culprit.close(), dependent.close()]);
});

test("a scope's failure is still its to report after another scope has heard of it", async () => {
  const scheduler = newScheduler();
  const [culprit, dependent, x] = [scheduler.scope(), scheduler.scope(), counter(scheduler)];
  culprit.on(host).run([x.write()], fail);
  await expectRejection(advance(dependent.on(device), counter(dependent), x).done, 'DEPENDENCY_FAILED');
  await dependent.close();
  await expectRejection(culprit.close(), 'TASK_FAILED');
});

test("the failure of a scope that nobody waits for rejects the scheduler's close", async () => {
  const scheduler = new Scheduler();
  const scope = scheduler.scope();
  scope.on(host).run([], fail);
  await scheduler.wait();
  await expectRejection(scheduler.close(), 'TASK_FAILED', /bad request/);
  await scope.close();
  expectThrow(() => scheduler.scope(), 'CLOSED');
});

test.skipIf(!isSimulated)('a driver error rejects every scope that had work in flight', async () => {
  const scheduler = newScheduler();
  const [a, b, later] = [1, 2, 3].map(() => scheduler.scope());
  simulator.fail('cuLaunchKernel', 0, 999);
  for (const scope of [a, b]) advance(scope.on(device), counter(scope));
  await expectRejection(scheduler.wait(), 'CUDA_ERROR');
  for (const scope of [a, later]) advance(scope.on(device), counter(scope));
  await later.close();
  for (const scope of [a, b]) await expectRejection(scope.close(), 'CUDA_ERROR', /cuLaunchKernel/);
});

test("a scope's priority is that of its tasks, unless they have their own", async () => {
  const scope = newScheduler().scope({ priority: 2 });
  const priorityOf = (options) =>
    scope.on(device, options).run([], (_, { stream }) => Number(BigInt.asIntN(32, cu.streamPriority(stream))))
      .done;
  expect([await priorityOf(), await priorityOf({ priority: 1 })]).toEqual([-2, -1]);
});

test('bad options are refused', () => {
  const scheduler = newScheduler();
  expectThrow(() => scheduler.scope({ signal: new AbortController() }), 'INVALID_ARGUMENT', /an AbortSignal/);
  expectThrow(() => scheduler.on(host, { signal: true }), 'INVALID_ARGUMENT', /an AbortSignal/);
  expectThrow(() => scheduler.scope({ name: 'a' }), 'INVALID_ARGUMENT', /no option/);
  for (const options of [
    { hostMemoryLimit: 0 },
    { queueLimit: 1.5 },
    { debug: 'yes' },
    { memoryLimit: null },
  ])
    expectThrow(() => new Scheduler(options), 'INVALID_ARGUMENT', new RegExp(Object.keys(options)[0]));
});

test("a scope's wait costs no more when many earlier ones are pending", async () => {
  await expectLinear(150, async (count) => {
    const [scope, gate] = [newScheduler().scope(), newGate()];
    const waits = Array.from({ length: count }, () => {
      scope.on(host).run([], () => gate.opened);
      return scope.wait();
    });
    gate.open();
    await Promise.all(waits);
  });
});

test("a scope's wait covers the tasks before its earlier waits, and none after itself", async () => {
  const [scope, early, late] = [newScheduler().scope(), newGate(), newGate()];
  scope.on(host).run([], () => early.opened);
  const waits = [scope.wait(), scope.wait()];
  scope.on(host).run([], () => late.opened);
  expect(await isPending(Promise.race(waits))).toBe(true);
  early.open();
  await Promise.all(waits);
});
