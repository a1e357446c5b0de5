import { ExecPlace, Scheduler } from 'execplace';
import { info, report, sweep } from 'execplace/lab';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Submitter } from '../../../src/api/executors/submitter.js';
import { Arrivals } from '../../../src/tools/lab/arrivals.js';
import { applyLoad } from '../../../src/tools/lab/sweep/load.js';
import { isSimulated } from '../../support/driver.js';
import {
  compileAdd,
  counter,
  expectRejection,
  host,
  newGate,
  one,
  split,
  until,
} from '../../support/fixtures.js';

const QUICK = { sms: [8], rate: 5000, requests: 300 };
const idle = { urgent() {}, bulk() {} };

test('each arrangement gets its places and priorities, and only the short passes are traced', async () => {
  await using add = await compileAdd();
  const { smCount, splitLimits } = ExecPlace.device(0);
  const [small, rest] = [splitLimits.minimum, smCount - splitLimits.minimum];
  const scopes = vi.spyOn(Scheduler.prototype, 'scope');
  // A grid keeps its executors to itself, but it asks each of them this.
  const launchers = vi.spyOn(Submitter.prototype, 'isPreemptible', 'get');
  onTestFinished(() => void vi.restoreAllMocks());
  const calls = [];
  const progress = [];
  // Neither function waits for its task, so the scope must.
  const tenant = (role) => (scope, place, state) => {
    state[role] = [place.smCount, scopes.mock.lastCall[0].priority];
    if (role === 'urgent') state[scopes.mock.contexts.at(-1).runtime.core.tracer ? 'traced' : 'untraced']++;
    scope.on(place, { name: `${role} add` }).launch(add, one, counter(scope).readWrite(), 1);
    if (role === 'bulk') scope.on(host, { name: 'on the host' }).run([], () => {});
    launchers.mockClear();
    scope.grid([place]);
    const [ofGrid] = launchers.mock.contexts;
    const executors = [scope.on(place), ofGrid, scope.on(place, { preemptible: false })];
    state[`${role}Preemptible`] = executors.map(({ tenant }) => tenant.isPreemptible);
  };
  const setup = () => {
    calls.push({ traced: 0, untraced: 0 });
    return calls.at(-1);
  };

  const result = await sweep(
    { setup, urgent: tenant('urgent'), bulk: tenant('bulk') },
    {
      ...QUICK,
      sms: [small, 1],
      name: 'adds',
      onProgress: ({ result, next }) => progress.push([result.trials.length, next]),
    },
  );

  expect(progress).toEqual([
    [0, 'No partition'],
    [1, 'Priority only'],
    [2, `${small} + ${rest} SMs`],
    [3, 'Preemption'],
  ]);
  expect(calls).toMatchObject([
    { urgent: [smCount, 0], bulk: [smCount, 0], traced: 17, untraced: 601 },
    { urgent: [smCount, 1], bulk: [smCount, 0], traced: 17, untraced: 401 },
    { urgent: [small, 1], bulk: [rest, 0], traced: 17, untraced: 401 },
    { urgent: [smCount, 1], bulk: [smCount, 0], traced: 17, untraced: 401 },
  ]);
  const none = [false, false, false];
  expect(calls.map((call) => call.urgentPreemptible)).toEqual([none, none, none, none]);
  expect(calls.map((call) => call.bulkPreemptible)).toEqual([none, none, none, [true, true, false]]);
  expect(result.trials.map(({ arrangement }) => arrangement)).toEqual(['shared', 'priority', 'partition']);
  expect(result).toMatchObject({
    name: 'adds',
    simulated: isSimulated,
    complete: true,
    settings: { sms: [small], rate: 5000, preemption: true },
    preemption: {
      arrangement: 'preemption',
      preemptions: expect.any(Number),
      longestUncuttable: { name: 'bulk add' },
    },
  });
  for (const { arrangement, urgent, bulk, tasks, timeline } of [...result.trials, result.preemption]) {
    expect(urgent.latenciesMs).toHaveLength(300);
    expect(bulk.perSecond).toBeGreaterThan(0);
    expect(tasks.map(({ role, name }) => [role, name])).toEqual([
      ['urgent', 'urgent add'],
      ['bulk', 'bulk add'],
    ]);
    expect(timeline.requests[0].startMs).toBe(0);
    const place = arrangement === 'partition' ? 'urgent' : 'device';
    expect(timeline.spans).toContainEqual(
      expect.objectContaining({ place, kind: 'task', name: 'urgent add' }),
    );
  }
  expect(report(JSON.parse(JSON.stringify(result)))).toBe(report(result));
});

test('every trial runs at each rate, and a bulk function that waits for nothing does not shut the requests out', async () => {
  const runs = vi.spyOn(Arrivals.prototype, 'run');
  onTestFinished(() => runs.mockRestore());
  const progress = [];
  const result = await sweep(idle, {
    ...QUICK,
    rate: [20_000, 10_000, 20_000],
    onProgress: (each) => progress.push(each),
  });

  expect(runs.mock.calls.map(([{ perSecond }]) => perSecond)).toEqual([
    ...Array(12).fill(20_000),
    ...Array(12).fill(10_000),
  ]);
  expect(result).toMatchObject({
    settings: { rate: 20_000, otherRates: [10_000] },
    otherRates: [{ rate: 10_000 }],
  });
  for (const { trials, preemption } of [result, ...result.otherRates]) {
    expect([...trials, preemption].map(({ urgent }) => urgent.latenciesMs.length)).toEqual([
      300, 300, 300, 300,
    ]);
    expect(preemption.longestUncuttable).toBeNull();
  }

  const { result: partial, next } = progress[5];
  expect(next).toBe('Priority only, at 10,000 requests a second');
  expect(partial.otherRates).toEqual([
    { rate: 10_000, recommendedSms: null, trials: [result.otherRates[0].trials[0]] },
  ]);
  expect(report(partial)).toContain('ended after 5 of 8 trials');
});

test('arrivals stop when too many are unanswered, and those are still waited for', async () => {
  const arrivals = await Arrivals.start();
  onTestFinished(() => arrivals.close());
  const gate = newGate();
  const openingAtTheEnd = {
    run: (...args) => arrivals.run(...args).then(gate.open),
    stop: () => arrivals.stop(),
  };
  const tenants = { urgent: () => gate.opened, bulk: () => gate.opened };
  const record = await applyLoad(tenants, openingAtTheEnd, { perSecond: 1000, count: 1e5, seed: 1 });
  expect([record.requests.length, record.isCutShort]).toEqual([500, true]);
});

test('latency counts from the stamp, and an item that outlasts the requests counts in part', async () => {
  vi.useFakeTimers({ toFake: ['hrtime', 'setTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const taking = (ms) => () => new Promise((resolve) => setTimeout(resolve, ms));
  const late = { run: async (_, onArrival) => onArrival(process.hrtime.bigint() - 7_000_000n) };
  const loading = applyLoad({ urgent: taking(100), bulk: taking(400) }, late, { perSecond: 1, count: 1 });
  await vi.advanceTimersByTimeAsync(400);
  const { requests, itemsPerSecond } = await loading;
  expect(requests.map(({ startMs, endMs }) => endMs - startMs)).toEqual([107]);
  expect(itemsPerSecond).toBe(5);
});

describe('a sweep that ends early says why, and leaves the device free', () => {
  const mistake = new Error('wrong answer');
  const fail = () => {
    throw mistake;
  };
  /** Does nothing until well into the load of the partition's trial. */
  const later =
    (action, calls = 0) =>
    (scope, place) =>
      place.kind === 'green' && ++calls === 5 && action(scope);

  async function expectEnd(workload, options, code, message) {
    let finished: unknown[] = [];
    const onProgress = ({ result }) => {
      finished = result.trials;
    };
    const error = await expectRejection(
      sweep({ ...idle, ...workload }, { ...QUICK, ...options, onProgress }),
      code,
      message,
    );
    expect(finished).toHaveLength(2);
    expect(await split([8])).toHaveLength(1);
    return error;
  }

  test.each(['urgent', 'bulk'])('%s throws', async (role) => {
    const message = new RegExp(`trial '8 \\+ \\d+ SMs'.*${role}\\(\\) failed: wrong answer`);
    expect((await expectEnd({ [role]: later(fail) }, {}, 'TASK_FAILED', message)).cause).toBe(mistake);
  });

  test('a task fails that nobody awaits', async () => {
    const urgent = later((scope) => scope.on(host).run([], fail));
    await expectEnd({ urgent }, {}, 'TASK_FAILED', /urgent\(\) failed.*wrong answer/);
  });

  test.each(['urgent', 'bulk'])('one call of %s hangs', async (role) => {
    const workload = { [role]: later(() => new Promise(() => {})) };
    await expectEnd(
      workload,
      { timeoutMs: 1000 },
      'TASK_FAILED',
      new RegExp(`${role}\\(\\) has not finished in 1 s`),
    );
  });

  test('a task outside the scopes hangs', async () => {
    const gate = newGate();
    onTestFinished(gate.open);
    const schedulers = [];
    const workload = {
      setup: (scheduler) => schedulers.push(scheduler),
      urgent: later(
        () =>
          void schedulers
            .at(-1)
            .on(host)
            .run([], () => gate.opened),
      ),
    };
    const sweeping = sweep({ ...idle, ...workload }, { ...QUICK, timeoutMs: 1000 });
    await expectRejection(sweeping, 'TASK_FAILED', /The work outside scopes has not finished in 1 s/);
    gate.open();
    // The partition closes behind the task.
    await until(() => split([8]).catch(() => false));
  });

  test('it is aborted', async () => {
    const controller = new AbortController();
    const urgent = later(() => controller.abort(new Error('enough')));
    await expectEnd({ urgent }, { signal: controller.signal }, 'ABORTED', /enough/);
  });
});

test('a signal that is already aborted lets nothing of the workload run', async () => {
  let calls = 0;
  await expectRejection(sweep({ ...idle, setup: () => calls++ }, { signal: AbortSignal.abort() }), 'ABORTED');
  expect(calls).toBe(0);
});

test.each([
  ['workload.mjs', {}, /must be a module or object/],
  [{ urgent() {}, bulky() {} }, {}, /must export a function bulk.*'urgent', 'bulky'/],
  [{ ...idle, setup: 1 }, {}, /setup must be a plain or async function/],
  [{ ...idle, async *bulk() {} }, {}, /bulk must be a plain or async function/],
  [idle, { p99: 1 }, /no option 'p99'/],
  [idle, { p99Ms: 0 }, /p99Ms must be a number above 0/],
  [idle, { rate: Number.NaN }, /rate must be/],
  [idle, { rate: [] }, /rate must be a number, or an array of at least one/],
  [idle, { rate: [100, '200'] }, /Each rate must be a number/],
  [idle, { rate: Array(17).fill(1) }, /at most 16 rates/],
  [idle, { requests: 100 }, /p99.* from 300/],
  [idle, { sms: [] }, /sms must be an array/],
  [idle, { sms: [8, 1000] }, /1000 SMs leaves none.*in steps of/],
])('bad input is refused: %#', async (workload, options, message) => {
  await expectRejection(sweep(workload, options), 'INVALID_ARGUMENT', message);
});

test('info gives sizes that the driver grants exactly, with SMs over', async () => {
  const { devices, simulated } = await info();
  expect([devices.length, simulated]).toEqual([ExecPlace.deviceCount(), isSimulated]);
  const [{ partitionSizes, sms }] = devices;
  for (const size of [partitionSizes[0], partitionSizes[1], partitionSizes.at(-1)]) {
    await using partition = await ExecPlace.device(0).split([size, 'rest']);
    expect(partition.places.map(({ smCount }) => smCount)).toEqual([size, sms - size]);
  }
});
