import { getEventListeners } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import {
  counter,
  expectRejection,
  host,
  isPending,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
  untilReplayed,
} from '../../support/fixtures.js';
import { hold, step } from '../../support/neighbour.js';

const device = ExecPlace.device(0);
const reason = new Error('client left');
const put = (executor, x, value) => executor.launch(step, one, x.write(), false, null, value);

test('held tasks reject at once, and poison their outputs only in their turn', async () => {
  const scheduler = newScheduler();
  const [controller, gate] = [new AbortController(), newGate()];
  const scope = scheduler.scope({ signal: controller.signal });
  const [x, kept] = [counter(scheduler), counter(scheduler, { keepOnSkip: true })];
  scheduler
    .on(host)
    .run([x.write(), kept.write()], (views) => gate.opened.then(() => views.map((view) => view.fill(4))));
  const before = read(x);
  const tasks = [
    put(scope.on(device, { name: 'late' }), x, 5),
    scope.on(host).run([kept.write()], ([view]) => view.fill(5)),
  ];
  await setTimeout(1);

  controller.abort(reason);
  const error = await expectRejection(
    tasks[0].done,
    'ABORTED',
    /^Task #2 \('late'\) was aborted: client left$/,
  );
  expect(error.cause).toBe(reason);
  await scope.close();
  await expectRejection(tasks[1].done, 'ABORTED');
  gate.open();
  expect([await before, await read(kept)]).toEqual([4, 4]);
  await expectRejection(x.get(), 'DEPENDENCY_FAILED', /'late'.*aborted/);
  await scheduler.wait();
});

test('a partition closes without waiting for what its cancelled tasks were held behind', async () => {
  const partition = await device.split([8]);
  const scheduler = newScheduler();
  const [controller, gate, x] = [new AbortController(), newGate(), counter(scheduler)];
  scheduler.on(host).run([x.write()], () => gate.opened);
  put(scheduler.on(partition.places[0], { signal: controller.signal }), x, 1);
  const closing = partition.close();
  expect(await isPending(closing)).toBe(true);
  controller.abort();
  await closing;
  gate.open();
  await expectRejection(x.get(), 'DEPENDENCY_FAILED', /aborted/);
});

test('a signal that has aborted already cancels each task, and rejects no wait', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const gpu = scheduler.on(device, { signal: AbortSignal.abort('no reason') });
  const tasks = Array.from({ length: 600 }, () => put(gpu, x, 1));
  await scheduler.wait();
  for (const { done } of tasks) expect((await expectRejection(done, 'ABORTED')).cause).toBe('no reason');
  expect(scheduler.stats().peakDeviceBytes).toBe(0);
});

test('tasks that are planned run to their end', async () => {
  const scheduler = newScheduler();
  const [controller, latch, x] = [new AbortController(), newLatch(), counter(scheduler)];
  const { done } = scheduler
    .on(device, { signal: controller.signal })
    .launch(hold, one, latch.address, x.readWrite());
  expect(await isPending(done)).toBe(true);
  controller.abort();
  latch.open();
  await done;
  expect(await read(x)).toBe(1);
});

test('launches that would have gone out in a graph are cancelled too', async () => {
  const scheduler = newScheduler();
  const [controller, x, y] = [
    new AbortController(),
    counter(scheduler, { keepOnSkip: true }),
    counter(scheduler),
  ];
  const executors = [scheduler.on(device, { signal: controller.signal }), scheduler.on(device)];
  const round = (value) => {
    for (let i = 0; i < 600; i++) put(executors[i % 2], [x, y][i % 2], value);
  };
  await untilReplayed(scheduler, 600, () => round(1));
  round(2);
  controller.abort();
  expect([await read(x), await read(y)]).toEqual([1, 2]);
});

test('a host task that waits for a free slot is never called, and one that runs gets the signal', async () => {
  const scheduler = newScheduler({ hostConcurrency: 1 });
  const [outer, inner, entered] = [new AbortController(), new AbortController(), newGate()];
  const scope = scheduler.scope({ signal: outer.signal });
  const executor = scope.on(host, { signal: inner.signal });
  let calls = 0;
  const running = executor.run([], (_, { signal }) => entered.open() ?? setTimeout(60_000, 0, { signal }));
  const queued = executor.run([], () => calls++);
  await entered.opened;
  inner.abort(reason);
  await scope.wait();
  for (const { done } of [running, queued]) await expectRejection(done, 'ABORTED', /client left/);
  await scheduler.wait();
  expect(calls).toBe(0);
});

test('a body that fails for reasons of its own after an abort has still failed', async () => {
  const controller = new AbortController();
  const scope = newScheduler().scope({ signal: controller.signal });
  scope.on(host).run([], () => controller.abort(reason) ?? Promise.reject(new Error('disk full')));
  await expectRejection(scope.close(), 'TASK_FAILED', /disk full/);
});

test("a server's signal gets one listener, and keeps no finished scope alive", async () => {
  const scheduler = newScheduler();
  const { signal } = new AbortController();
  const serve = async () => {
    const scope = scheduler.scope({ signal });
    const x = counter(scope);
    scope.on(host).run([x.readWrite()], () => {});
    await scope.close();
    return new WeakRef(x);
  };
  const serving = Array.from({ length: 50 }, serve);
  expect(getEventListeners(signal, 'abort')).toHaveLength(1);
  const served = await Promise.all(serving);
  await setTimeout(1);
  gc();
  expect(getEventListeners(signal, 'abort')).toHaveLength(0);
  expect(served.filter((reference) => reference.deref())).toEqual([]);
});

describe("behind another's host body", () => {
  /** The scope's `task` reads what that body is writing, and writes `x`. */
  async function setUp(options) {
    const scheduler = newScheduler();
    const [controller, gate] = [new AbortController(), newGate()];
    const scope = scheduler.scope({ signal: controller.signal });
    const [weights, x] = [counter(scheduler), counter(scheduler, options)];
    scheduler.on(host).run([weights.write()], ([values]) => gate.opened.then(() => values.fill(4)));
    const task = copy(scope.on(device, { name: 'late' }), x, weights);
    await setTimeout(1);
    return { scheduler, scope, gate, weights, x, task, abort: () => controller.abort(reason) };
  }

  const copy = (executor, to, from) => executor.launch(step, one, to.write(), false, from.read(), 0);

  async function expectPrompt(promise, code = 'DEPENDENCY_FAILED', message = /'late'.*aborted: client left/) {
    expect(await isPending(promise)).toBe(false);
    await expectRejection(promise, code, message);
  }

  const dependents = [
    ['a get', ({ x }) => x.get()],
    ['a loan', ({ scheduler, x }) => scheduler.lend(x.read())],
    ['a host task', ({ scheduler, x }) => scheduler.on(host).run([x.read()], () => {}).done],
    [
      'a get at the end of a chain',
      ({ scheduler, x }) => {
        const chain = [x, counter(scheduler), counter(scheduler), counter(scheduler)];
        for (const at of [1, 2, 3]) copy(scheduler.on(device), chain[at], chain[at - 1]);
        return chain[3].get();
      },
    ],
  ];
  const alsoBlocked = ({ scheduler, x, weights }) =>
    scheduler.on(device).run([x.read(), weights.read()], () => {}).done;

  test.each([...dependents, ['a task that waits for the body too', alsoBlocked]])(
    "%s fails at the abort of its input's writer",
    async (_, ask) => {
      const parts = await setUp();
      const asked = ask(parts);
      expect(await isPending(asked)).toBe(true);
      parts.abort();
      await expectPrompt(asked);
    },
  );

  test.each(dependents)('%s fails at once if it comes after the abort', async (_, ask) => {
    const parts = await setUp();
    parts.abort();
    await setTimeout(1);
    await expectPrompt(ask(parts));
  });

  test('a task that waits for the body too fails at once if it comes after the abort', async () => {
    const parts = await setUp();
    parts.abort();
    await setTimeout(1);
    expect(await isPending(alsoBlocked(parts))).toBe(false);
  });

  test('a task whose signal has aborted already fails its dependents at once', async () => {
    const { scheduler, weights } = await setUp();
    const y = counter(scheduler);
    copy(scheduler.on(device, { name: 'late', signal: AbortSignal.abort(reason) }), y, weights);
    await expectPrompt(y.get());
  });

  test('its scope closes, and so does one that depends on it', async () => {
    const { scheduler, scope, x, abort } = await setUp();
    const other = scheduler.scope();
    copy(other.on(device), counter(other), x);
    const [closing, otherClosing] = [scope.close(), other.close()];
    abort();
    expect(await isPending(Promise.allSettled([closing, otherClosing]))).toBe(false);
    await closing;
    await expectPrompt(otherClosing);
  });

  test('dependents that share the signal are aborted themselves', async () => {
    const { scope, x, task, abort } = await setUp();
    const [y, z] = [counter(scope), counter(scope)];
    const tasks = [task, copy(scope.on(device), y, x), scope.on(host).run([y.read(), z.write()], () => {})];
    await setTimeout(1);
    abort();
    await setTimeout(1);
    for (const { done } of tasks) await expectPrompt(done, 'ABORTED', /client left/);
  });

  test('a task that only overwrites the output goes on at once', async () => {
    const { scheduler, x, abort } = await setUp();
    put(scheduler.on(device), x, 9);
    const reading = read(x);
    await setTimeout(1);
    abort();
    expect(await reading).toBe(9);
  });

  test('keepOnSkip data fails no reader, and gives what its earlier writer wrote', async () => {
    const { scheduler, scope, gate, weights, abort } = await setUp();
    const kept = counter(scheduler, { keepOnSkip: true });
    copy(scheduler.on(device), kept, weights);
    put(scope.on(device), kept, 5);
    const before = read(kept);
    await setTimeout(1);
    abort();
    await setTimeout(1);
    const readings = Promise.all([before, read(kept)]);
    expect(await isPending(readings)).toBe(true);
    gate.open();
    expect(await readings).toEqual([4, 4]);
  });

  test('a cancelled writer fails its readers at once, and poisons after the earlier users', async () => {
    const { scheduler, scope, gate, weights, abort } = await setUp();
    const before = read(weights);
    scope.on(device, { name: 'late' }).launch(step, one, weights.readWrite(), true, null, 1);
    const after = weights.get();
    await setTimeout(1);
    abort();
    await expectPrompt(after);
    gate.open();
    expect(await before).toBe(4);
    await scheduler.wait();
    await expectRejection(weights.get(), 'DEPENDENCY_FAILED', /'late'.*aborted/);
  });
});
