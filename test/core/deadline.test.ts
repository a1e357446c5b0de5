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
} from '../support/fixtures.js';
import { add, device, hold, resident, until } from '../support/holds.js';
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
  for (const options of [
    100,
    { timeout: 1 },
    ...[-1, '1', Number.NaN, 2 ** 31].map((timeoutMs) => ({ timeoutMs })),
  ])
    await expectRejection(scheduler.close(options), 'INVALID_ARGUMENT', /timeoutMs|options/);
  scheduler.on(host).run([], () => Promise.reject(new Error('planned')));
  await expectRejection(scheduler.close({ timeoutMs: 2 ** 31 - 1 }), 'TASK_FAILED', /planned/);
});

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

const SPIN = `await Kernel.compile({ name: 'spin', params: ['uint64'], source: \`
  __device__ unsigned long long now() { unsigned long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
  extern "C" __global__ void spin(unsigned long long ns) { for (auto start = now(); now() - start < ns;) __nanosleep(1000000); }\` })`;

// A kernel of 100 s outlasts the time limit of these programs.
test.each([
  [
    'a kernel',
    'scheduler.on(ExecPlace.device(0)).launch(spin, one, 1e11)',
    /Unfinished on the GPU: task #3 \('spin'\)/,
  ],
  [
    'a kernel on the host',
    'scheduler.on(host).launch(spin, one, 1e11)',
    /Running on the host: Task #3 \('spin'\)/,
  ],
  ['a host body', 'scheduler.on(host).run([], () => new Promise(() => {}))', /Running on the host: Task #3/],
])(
  'the process exits by itself although %s never ends, after the tasks of another scheduler',
  async (_, submit, message) => {
    const printed = await runProgram(`
    const [scheduler, other, host] = [new Scheduler(), new Scheduler(), ExecPlace.host()];
    const spin = ${SPIN};
    for (const place of [ExecPlace.device(0), host]) await scheduler.on(place).launch(spin, one, 0).done;
    const failure = failureOf(() => ${submit}.done);
    const neighbour = other.on(host).launch(spin, one, 4e8).done;
    await new Promise((resolve) => setTimeout(resolve, 50));
    print(await failureOf(() => scheduler.close({ timeoutMs: 10 })));
    print(await failure);
    await neighbour;`);
    expect(printed).toEqual([expect.stringMatching(message), expect.stringMatching(/^TIMED_OUT/)]);
  },
);
