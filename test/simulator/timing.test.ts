// The driver calls behind a trace, and the simulator's timing events.
import { ExecPlace, Scheduler } from 'execplace';
import { expect, onTestFinished, test } from 'vitest';
import { call, callsDuring, cu, foreignContext, simulator } from '../support/driver.js';
import {
  compileAdd,
  compileHold,
  counter,
  expectRejection,
  newLatch,
  newScheduler,
  one,
  read,
} from '../support/fixtures.js';
import { traced } from '../support/tracing.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);
const UNKNOWN = 999;

async function newCounter(scheduler = newScheduler({ replay: 'off' })) {
  const x = counter(scheduler);
  const step = () => scheduler.on(device).launch(add, one, x.readWrite(), 1);
  await step().done;
  return { scheduler, x, step };
}

test('a traced launch takes two more records, and an untraced one no timing call', async () => {
  const { scheduler, step } = await newCounter();
  const count = (action) => callsDuring(['cuEventRecord', 'cuEventElapsedTime'], action);
  await traced(scheduler, step);
  expect(await count(() => traced(scheduler, step))).toEqual([3, 2]);
  expect(await count(() => step().done)).toEqual([1, 0]);
});

test('timing events are bounded and reused, and go with their scheduler', async () => {
  const before = simulator.live('events');
  const { scheduler, step } = await newCounter(new Scheduler());
  const { spans } = await traced(scheduler, () => Array.from({ length: 2000 }, step));
  expect(spans).toHaveLength(2000);
  expect(simulator.live('events') - before).toBeLessThan(300);
  await scheduler.close();
  expect(simulator.live('events')).toBe(before);
});

test.each([
  ['start', 0],
  ['end', 1],
])('a failed record of its %s loses a span, and not the task', async (_, skip) => {
  const { scheduler, x, step } = await newCounter();
  simulator.fail('cuEventRecord', skip, UNKNOWN);
  const trace = await traced(scheduler, () => [step(), step()]);
  expect(trace).toMatchObject({ spans: [{ task: 3 }], untimed: 1 });
  expect(await read(x)).toBe(3);
});

test('a failed launch, and one that the lane skips behind it, have no spans', async () => {
  const { scheduler, step } = await newCounter();
  simulator.fail('cuLaunchKernel', 0, UNKNOWN);
  expect(await traced(scheduler, () => [step(), step()])).toMatchObject({ spans: [], untimed: 2 });
  await expectRejection(scheduler.wait(), 'CUDA_ERROR', /cuLaunchKernel/);
});

test("an operation's timers get times within those of the caller, before its done settles", async () => {
  const { scheduler, step } = await newCounter();
  const intervals = [];
  const timeTwice = (_what, _job, _name, timeline) => {
    for (let i = 0; i < 2; i++) timeline.timeLatest((interval) => intervals.push(interval));
  };
  scheduler.runtime.core.tracer = { planned: timeTwice };
  const before = performance.now();
  await step().done;
  const [{ start, end }] = intervals;
  expect(intervals).toEqual([
    { start, end },
    { start, end },
  ]);
  const times = [before, start, end, performance.now()];
  expect(times.toSorted((a, b) => a - b)).toEqual(times);
});

test('the simulator tells the time only between complete, timed events of one context', async () => {
  const [create, record, destroy] = [
    call('cuEventCreate', 'oi'),
    call('cuEventRecord', 'ww'),
    call('cuEventDestroy_v2', 'w'),
  ];
  const elapsed = (start, end) => {
    const milliseconds = new Float32Array(1);
    call('cuEventElapsedTime', 'pww')(milliseconds, start, end);
    return milliseconds[0];
  };
  const [start, end, unrecorded, untimed] = device.activate(() => [0, 0, 0, 2].map((flags) => create(flags)));
  const context = foreignContext();
  cu.push(context);
  const foreign = create(0);
  record(foreign, 0);
  cu.pop();
  onTestFinished(() => {
    for (const event of [start, end, unrecorded, untimed]) destroy(event);
    cu.destroyContext(context);
  });

  const scheduler = newScheduler();
  const latch = newLatch();
  const x = counter(scheduler);
  const recordInTurn = (...events) =>
    new Promise((resolve) => {
      scheduler
        .on(device)
        .run([x.readWrite()], (_, { stream }) => resolve(events.map((each) => record(each, stream))));
    });
  recordInTurn(start, untimed);
  scheduler.on(device).launch(hold, one, latch.address, x.readWrite());
  await recordInTurn(end);
  expect(() => elapsed(start, end)).toThrow('gave 600');

  latch.open();
  await scheduler.wait();
  expect(elapsed(start, end)).toBeGreaterThan(0);
  expect(elapsed(end, start)).toBe(-elapsed(start, end));
  for (const other of [unrecorded, untimed, foreign]) expect(() => elapsed(start, other)).toThrow('gave 400');
});
