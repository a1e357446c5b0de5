import { Scheduler } from 'execplace';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newLatch,
  newScheduler,
  one,
  split,
  taskTotals,
  until,
} from '../support/fixtures.js';
import { add, device, hold, resident } from '../support/holds.js';
import { runProgram } from '../support/program.js';

const hasClosed = (scheduler) =>
  scheduler.close().then(
    () => true,
    () => false,
  );

/** The test ends once its close has, after the latches and gates that it made later have opened. */
function newLateScheduler(options) {
  const scheduler = new Scheduler(options);
  onTestFinished(() => until(() => hasClosed(scheduler)));
  return scheduler;
}

test('a bad deadline is refused and closes nothing, and one that is met changes nothing', async () => {
  const scheduler = newScheduler();
  for (const timeoutMs of [-1, '5', null, Number.NaN, 2 ** 31])
    await expectRejection(
      scheduler.close({ timeoutMs }),
      'INVALID_ARGUMENT',
      /^timeoutMs must be a number from 0 to/,
    );
  scheduler.on(host).run([], () => Promise.reject(new Error('planned')));
  await expectRejection(scheduler.close({ timeoutMs: 2 ** 31 - 1 }), 'TASK_FAILED', /planned/);
});

test.each([['SIGTERM'], [0], [null], [[1]], [Int32Array.of(1)], [{ url: '/stats' }], [new Error('oops')]])(
  'close and stats serve as callbacks, and ignore the argument %o',
  async (stray) => {
    const scheduler = newScheduler();
    const [stats, close] = [scheduler.stats.bind(scheduler), scheduler.close.bind(scheduler)];
    expect(stats(stray)).toEqual(scheduler.stats());
    await Promise.resolve(stray).then(close);
    expectThrow(() => scheduler.scope(), 'CLOSED');
  },
);

test.each([false, true])(
  'every wait ends at the deadline, and memory stays until the kernel ends (debug %s)',
  async (debug) => {
    const places = await split([16, 'rest']);
    const scheduler = newLateScheduler({ debug, queueLimit: 16 });
    const [gpu, scope, idle] = [scheduler.on(device), scheduler.scope(), scheduler.scope()];
    const x = await resident(scheduler, gpu);
    await resident(scheduler, scheduler.on(places));
    const [latch, body] = [newLatch(), vi.fn()];
    const held = gpu.launch(hold, one, latch.address, x.readWrite());
    const unasked = gpu.launch(add, one, x.readWrite(), 1);
    scope.on(device).launch(add, one, x.readWrite(), 1);
    const waits = [
      held.done,
      x.get(),
      scope.wait(),
      gpu.run([x.readWrite()], () => {}).done,
      scheduler.on(host).run([x.read()], body).done,
      scheduler.on(places).run([x.readWrite()], body).done,
      scheduler.pipeline([1], () => x).next(),
      scheduler.wait(),
    ];
    const outcomes = Promise.allSettled(waits);
    for (let index = 0; index < 6; index++) gpu.launch(add, one, x.readWrite(), 1);
    const ready = scheduler.ready(device);
    expect(await isPending(Promise.race([...waits, ready]))).toBe(true);

    const { deviceBytes, hostBytes } = scheduler.stats();
    const patient = scheduler.close().catch((error) => error);
    const error = await expectRejection(
      scheduler.close({ timeoutMs: 1 }),
      'TIMED_OUT',
      /^The scheduler did not close within 1 ms\. Unfinished on the GPU: tasks? #3 .*'hold'.* \d+ tasks had not started$/,
    );
    expect((await outcomes).map(({ reason }) => reason?.code)).toEqual(waits.map(() => 'TIMED_OUT'));
    await Promise.all([
      ready,
      idle.close(),
      expectRejection(unasked.done, 'TIMED_OUT'),
      expectRejection(scheduler.trim(), 'TIMED_OUT'),
    ]);
    expectThrow(() => gpu.launch(add, one, x.readWrite(), 1), 'CLOSED');
    expect(await patient).toBe(error);
    await expect(scheduler.close()).rejects.toBe(error);
    expect(taskTotals(scheduler)).toEqual({ waiting: 0, done: 2, failed: 12 });
    await isPending(new Promise(() => {}));
    expect(scheduler.stats()).toMatchObject({ deviceBytes, hostBytes });

    latch.open();
    await until(() => hasClosed(scheduler));
    expect(scheduler.stats()).toMatchObject({ deviceBytes: 0, hostBytes: 0 });
    expect([body.mock.calls, taskTotals(scheduler).done]).toEqual([[], 2]);
  },
);

test('the lanes drop the launches and bodies that they have not passed to the driver', async () => {
  const scheduler = newLateScheduler({ replay: 'off' });
  const gpu = scheduler.on(device);
  const x = await resident(scheduler, gpu);
  const [latch, shut, turn, body] = [newLatch(), newLatch(), scheduler.token(), vi.fn()];
  gpu.launch(hold, one, latch.address, x.readWrite());
  for (let index = 0; index < 1000; index++) gpu.launch(add, one, x.readWrite(), 1, turn.write());
  // If this one ran, the close would never end.
  gpu.launch(hold, one, shut.address, null, turn.write());
  gpu.run([turn.write()], body);
  await expectRejection(scheduler.close({ timeoutMs: 0 }), 'TIMED_OUT');
  latch.open();
  await until(() => hasClosed(scheduler));
  expect(body).not.toHaveBeenCalled();
});

test('a body that is still running is named and keeps its view, and an unseen failure is the cause', async () => {
  const scheduler = newLateScheduler();
  const [gate, x, seen] = [newGate(), counter(scheduler, { fill: 7 }), []];
  scheduler.on(host).run([], () => Promise.reject(new Error('planned')));
  const { done } = scheduler.on(host, { name: 'stuck' }).run([x.readWrite()], async ([view]) => {
    seen.push(view[0]);
    await gate.opened;
    seen.push(view[0]);
  });
  await until(() => seen.length === 1);
  const [error] = await Promise.all([
    expectRejection(
      scheduler.close({ timeoutMs: 0 }),
      'TIMED_OUT',
      /ms\. Running on the host: Task #2 \('stuck'\)$/,
    ),
    expectRejection(done, 'TIMED_OUT', /^Task #2 \('stuck'\) was abandoned/),
  ]);
  expect(error.cause.message).toMatch(/Task #1.*planned/);
  gate.open();
  await until(() => hasClosed(scheduler));
  expect(seen).toEqual([7, 7]);
});

test("a batcher's queue, its batches in flight and its close all end by the deadline", async () => {
  const scheduler = newLateScheduler();
  await resident(scheduler, scheduler.on(device));
  const latch = newLatch();
  const batcher = scheduler.batcher({ input: { dtype: 'int32', shape: [] }, maxBatch: 1 }, (batch, scope) => {
    scope.on(device).launch(hold, one, latch.address, batch.readWrite());
    return batch;
  });
  const codes = Promise.all([1, 2, 3].map((id) => batcher.run(Int32Array.of(id)).catch(({ code }) => code)));
  const closing = batcher.close();
  expect(await isPending(closing)).toBe(true);
  await expectRejection(scheduler.close({ timeoutMs: 0 }), 'TIMED_OUT');
  expect(await Promise.all([codes, closing])).toEqual([['TIMED_OUT', 'TIMED_OUT', 'CLOSED'], undefined]);
});

const SPIN = `await Kernel.compile({ name: 'spin', params: ['uint64'], source: \`
  __device__ unsigned long long now() { unsigned long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
  extern "C" __global__ void spin(unsigned long long ns) { for (auto start = now(); now() - start < ns;) __nanosleep(1000000); }\` })`;

// A kernel of 100 s outlasts the time limit of these programs.
test.each([
  ['exits by itself', 'ExecPlace.device(0)', '', /Unfinished on the GPU: task #2 \('spin'\)/],
  ['can be ended', 'ExecPlace.host()', 'process.exit()', /Running on the host: Task #2 \('spin'\)/],
])('the process %s although a kernel at %s never ends', async (_, place, end, message) => {
  const printed = await runProgram(`
    const [scheduler, spin] = [new Scheduler(), ${SPIN}];
    await scheduler.on(${place}).launch(spin, one, 0).done;
    const failure = failureOf(() => scheduler.on(${place}).launch(spin, one, 1e11).done);
    await new Promise((resolve) => setTimeout(resolve, 50));
    print(await failureOf(() => scheduler.close({ timeoutMs: 10 })));
    print(await failure);
    ${end}`);
  expect(printed).toEqual([expect.stringMatching(message), expect.stringMatching(/^TIMED_OUT/)]);
});

test("the process outlives a deadline for the program's other work, but not for a body that never ends", async () => {
  const printed = await runProgram(`
    const [scheduler, other, host] = [new Scheduler(), new Scheduler(), ExecPlace.host()];
    const spin = ${SPIN};
    const giveUp = (stuck) => {
      stuck.on(host).run([], () => new Promise(() => {}));
      return stuck.close({ timeoutMs: 0 }).catch(({ code }) => print(code));
    };
    await Promise.all([other.on(host).launch(spin, one, 2e8).done, giveUp(scheduler)]);
    const source = \`extern "C" __global__ void fresh() {} // \${Math.random()}\`;
    const [{ name }] = await Promise.all([Kernel.compile({ name: 'fresh', params: [], source }), giveUp(other)]);
    print(name);`);
  expect(printed).toEqual(['TIMED_OUT', 'TIMED_OUT', 'fresh']);
});
