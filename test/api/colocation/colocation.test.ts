// The policy's choices depend on time, so most tests here replace them. test/work/colocation tests those.
import { setImmediate, setTimeout } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { addon } from '../../../native/binding.js';
import { LayoutPolicy } from '../../../src/work/colocation/policy.js';
import { cu, driverPath, isSimulated, simulator } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
  compileStep,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
  replayedBy,
  split,
  stepped,
  untilReplayed,
} from '../../support/fixtures.js';
import { hasPackages, importFile } from '../../support/python.js';

const device = ExecPlace.device(0);
const [add, hold, step] = await Promise.all([compileAdd(), compileHold(), compileStep()]);
const TARGET = { p99Ms: 5 };

function spyOn(object, name) {
  const spy = vi.spyOn(object, name);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

/** A colocation that moves only when `moveTo` says so. That makes one request, after which a decision is due. */
async function steered() {
  const scheduler = newScheduler();
  spyOn(LayoutPolicy.prototype, 'isDecisionDue').mockReturnValue(true);
  const decide = spyOn(LayoutPolicy.prototype, 'decide').mockReturnValue(0);
  const colocation = await scheduler.colocate(device, TARGET);
  const moveTo = async (layout) => {
    decide.mockReturnValue(layout);
    await colocation.urgent.run([], () => {}).done;
    await setImmediate();
    await setImmediate();
    expect(colocation.layout).toMatchObject(colocation.layouts[layout]);
  };
  return { scheduler, colocation, moveTo };
}

/** To CUDA, a lower number is more urgent. */
const whereAndHow = (_, { place, stream }) => [place, Number(BigInt.asIntN(32, cu.streamPriority(stream)))];

describe('layouts', () => {
  test('are the whole place twice, and three splits', async () => {
    const { layout, layouts } = await newScheduler().colocate(device, TARGET);
    const quarters = ({ smCount }) => Math.round((4 * smCount) / device.smCount);
    expect(layouts.map(({ kind, urgent, bulk }) => [kind, quarters(urgent), quarters(bulk)])).toEqual([
      ['preemption', 4, 4],
      ['priority', 4, 4],
      ['split', 4, 3],
      ['split', 1, 3],
      ['split', 2, 2],
    ]);
    expect(layout).toEqual({ kind: 'preemption', urgent: device, bulk: device, meetsTarget: true });
    expect([layout, layouts, ...layouts].every(Object.isFrozen)).toBe(true);
  });

  test('of a place with too few SMs have no split', async () => {
    const [small] = await split([device.splitLimits.minimum]);
    const { layouts } = await newScheduler().colocate(small, TARGET);
    expect(layouts.map(({ kind }) => kind)).toEqual(['preemption', 'priority']);
  });

  test("each get tasks at their places, with the colocation's priorities and not the scope's", async () => {
    const { scheduler, colocation, moveTo } = await steered();
    await using scope = scheduler.scope({ priority: 3 });
    const executors = [colocation.urgent, colocation.bulk].flatMap((each) => [each, scope.on(each)]);
    for (const [index, { urgent, bulk }] of colocation.layouts.entries()) {
      await moveTo(index);
      const seen = await Promise.all(executors.map((executor) => executor.run([], whereAndHow).done));
      expect(seen.map(([, priority]) => priority)).toEqual([-1, -1, 0, 0]);
      expect(seen.map(([place]) => `${place}`)).toEqual([urgent, urgent, bulk, bulk].map(String));
    }
  });

  test('have preemptible streams only for the bulk work of preemption', async () => {
    const bind = spyOn(addon, 'bindTimeline');
    const { colocation, moveTo } = await steered();
    const bound = [];
    for (const layout of [0, 1, 2]) {
      await moveTo(layout);
      bind.mockClear();
      await colocation.bulk.run([], () => {}).done;
      bound.push(bind.mock.calls.map((call) => call.at(-1)));
    }
    expect(bound).toEqual([[true], [false], [false]]);
  });

  test('that are not in use give their hardware queues back', async () => {
    const { colocation, moveTo } = await steered();
    const shares = spyOn(addon, 'queueShare');
    const shareIn = async (layout) => {
      await moveTo(layout);
      await colocation.bulk.run([], () => {}).done;
      await moveTo(layout);
      return shares.mock.results.at(-1).value;
    };
    const first = await shareIn(0);
    for (const layout of [1, 2, 3, 4]) await shareIn(layout);
    expect(await shareIn(0)).toBe(first);
  });
});

describe('a move', () => {
  test('waits for no earlier task, and keeps the order of the program', async () => {
    const { scheduler, colocation, moveTo } = await steered();
    const [x, latch] = [counter(scheduler), newLatch()];
    const held = colocation.bulk.launch(hold, one, latch.address, x.readWrite());
    let expected = 1;
    for (const layout of [3, 1, 4, 2, 0]) {
      await moveTo(layout);
      colocation.bulk.launch(step, one, x.readWrite(), true, null, layout);
      expected = stepped(expected, 0, layout);
    }
    expect(await isPending(held.done)).toBe(true);
    latch.open();
    expect(await read(x)).toBe(expected);
  });

  test("takes copies, and a loop's options", async () => {
    const { scheduler, colocation } = await steered();
    const [x, y] = [counter(scheduler), counter(scheduler)];
    colocation.bulk.parallelFor(1, { x: x.write() }, 'x[i] = SEVEN;', { preamble: '#define SEVEN 7' });
    colocation.urgent.copy(x, y);
    expect(await read(y)).toBe(7);
  });

  test('changes no bit of a reduction', async () => {
    const { scheduler, colocation, moveTo } = await steered();
    const total = scheduler.data({ dtype: 'float32', shape: [1] });
    const sumAt = (executor) => {
      executor.parallelFor(
        300_000,
        { total: total.reduce('sum') },
        'total += (i % 2 ? 1e4f : -1e4f) + 1.0f / (i + 1);',
      );
      return read(total);
    };
    const expected = await sumAt(scheduler.on(device));
    expect(await sumAt(scheduler.on(colocation.layouts[3].urgent))).not.toBe(expected);
    await moveTo(3);
    expect([await sumAt(colocation.urgent), await sumAt(colocation.bulk)]).toEqual([expected, expected]);
  });

  test("keeps each layout's automatic graphs", async () => {
    const { scheduler, colocation, moveTo } = await steered();
    const x = counter(scheduler);
    const round = () => {
      for (let i = 0; i < 64; i++) colocation.bulk.launch(add, one, x.readWrite(), 1);
      return scheduler.wait();
    };
    for (const layout of [1, 4]) {
      await moveTo(layout);
      await untilReplayed(scheduler, 64, round);
    }
    await moveTo(1);
    expect(await replayedBy(scheduler, round)).toBe(64);
  });

  test.skipIf(!hasPackages('numpy'))('calls no Python after warmUp', async () => {
    const driven = await importFile(new URL('../../bindings/python/driven.py', import.meta.url));
    await driven.call('reset', driverPath);
    const copy = await driven.body('copy', { capture: true });
    const { scheduler, colocation, moveTo } = await steered();
    const [x, y] = [counter(scheduler), counter(scheduler)];
    const executors = [colocation.urgent, colocation.bulk];
    for (const executor of executors) await executor.warmUp([x.read(), y.write()], copy);
    const calls = await driven.call('kinds');
    expect(calls.replaceAll('e', '')).toHaveLength(3 + 4);

    for (const layout of colocation.layouts.keys()) {
      await moveTo(layout);
      for (const [index, executor] of executors.entries()) {
        x.set(Int32Array.of(2 * layout + index));
        executor.run([x.read(), y.write()], copy);
        expect(await read(y)).toBe(2 * layout + index);
      }
    }
    expect(await driven.call('kinds')).toBe(calls);
  });
});

describe('the policy is told', () => {
  test("of one request for a scope's tasks of one turn, once all of them are over", async () => {
    const { scheduler, colocation } = await steered();
    const requests = spyOn(LayoutPolicy.prototype, 'addRequest');
    const [slow, quick, latch] = [scheduler.scope(), scheduler.scope(), newLatch()];
    slow.on(colocation.urgent).launch(hold, one, latch.address, counter(slow).readWrite());
    for (const scope of [slow, quick, quick])
      scope.on(colocation.urgent).launch(add, one, counter(scope).readWrite(), 1);
    await quick.close();
    expect(requests).toHaveBeenCalledTimes(1);
    latch.open();
    await slow.close();
    expect(requests).toHaveBeenCalledTimes(2);
  });

  test('of no request that failed, and wait() still reports that', async () => {
    const { scheduler, colocation } = await steered();
    const requests = spyOn(LayoutPolicy.prototype, 'addRequest');
    scheduler.on(colocation.urgent, { name: 'broken' }).run([], () => {
      throw new Error('planned');
    });
    await expectRejection(scheduler.wait(), 'TASK_FAILED', /'broken'.*planned/);
    await colocation.close();
    expect(requests).not.toHaveBeenCalled();
  });

  test("of no layout for a request beside another layout's bulk work", async () => {
    const { scheduler, colocation, moveTo } = await steered();
    const requests = spyOn(LayoutPolicy.prototype, 'addRequest');
    const latch = newLatch();
    colocation.bulk.launch(hold, one, latch.address, counter(scheduler).readWrite());
    await moveTo(3);
    await moveTo(3);
    latch.open();
    await scheduler.wait();
    await moveTo(3);
    expect(requests.mock.calls.map(([layout]) => layout)).toEqual([0, undefined, 3]);
  });

  test('of bulk work in calls, and not in launches', async () => {
    const { scheduler, colocation } = await steered();
    const work = spyOn(LayoutPolicy.prototype, 'addBulkWork');
    const x = counter(scheduler);
    colocation.bulk.parallelFor(1000, { x: x.reduce('sum') }, 'x += 1;');
    colocation.bulk.launch(add, one, x.readWrite(), 1);
    await vi.waitUntil(() => work.mock.calls.length > 0, 30_000);
    expect([work.mock.calls.map(([, tasks]) => tasks), scheduler.stats().tasks]).toEqual([[2], 3]);
  });
});

test('a target that cannot be met has every layout tried, and is reported', async () => {
  const scheduler = newScheduler();
  const colocation = await scheduler.colocate(device, { p99Ms: 1e-6 });
  const [x, tried] = [counter(scheduler), new Set()];
  let requests = 0;
  for (; colocation.layout.meetsTarget && requests < 5000; requests++) {
    const { kind, urgent, bulk } = colocation.layout;
    tried.add(`${kind} ${urgent} ${bulk}`);
    await colocation.urgent.launch(add, one, x.readWrite(), 1).done;
    await setTimeout(1);
  }
  expect([colocation.layout.meetsTarget, tried.size, await read(x)]).toEqual([false, 5, requests]);
});

describe('bad input', () => {
  test.each([
    [host, TARGET, /^colocate's place must be a GPU place/],
    [0, TARGET, /^colocate's place must be an execution place/],
    [device, undefined, /^The options of colocate must be an object/],
    [device, { p99: 5 }, /^colocate has no option 'p99'/],
    ...[undefined, 0, Number.NaN, Infinity, '5'].map((p99Ms) => [
      device,
      { p99Ms },
      /^p99Ms must be a number above 0/,
    ]),
  ])('to colocate: %s, %o', async (place, options, message) => {
    await expectRejection(newScheduler().colocate(place, options), 'INVALID_ARGUMENT', message);
  });

  test('to on', async () => {
    const scheduler = newScheduler();
    const { urgent } = await scheduler.colocate(device, TARGET);
    expectThrow(() => scheduler.on(urgent, { priority: 2 }), 'INVALID_ARGUMENT', /no option 'priority'/);
    expectThrow(() => scheduler.on(urgent, { signal: 1 }), 'INVALID_ARGUMENT', /^signal/);
    expectThrow(() => newScheduler().on(urgent), 'INVALID_ARGUMENT', /urgent executor.*another scheduler/);
  });

  test('a recording', async () => {
    const scheduler = newScheduler();
    const { bulk } = await scheduler.colocate(device, TARGET);
    const x = counter(scheduler);
    const recording = scheduler.record(() => bulk.launch(add, one, x.readWrite(), 1));
    await expect(recording).rejects.toThrow(/a colocation's task.*places are fixed/);
  });
});

describe('closing', () => {
  const expectClosed = (place) => expectThrow(() => place.pickStream(), 'CLOSED');

  test.each(['urgent', 'bulk'])(
    'waits for %s tasks and no others, and then frees the partitions',
    async (role) => {
      const scheduler = newScheduler();
      const colocation = await scheduler.colocate(device, TARGET);
      const [x, latch, other] = [counter(scheduler), newLatch(), newGate()];
      scheduler.on(host).run([], () => other.opened);
      colocation[role].launch(hold, one, latch.address, x.readWrite());
      const closings = [colocation.close(), colocation[Symbol.asyncDispose]()];
      expect(await isPending(Promise.race(closings))).toBe(true);
      expect(colocation.layouts[3].bulk.pickStream()).not.toBe(0n);

      latch.open();
      await Promise.all(closings);
      for (const { bulk } of colocation.layouts.slice(2)) expectClosed(bulk);
      expect(await read(x)).toBe(1);
    },
  );

  test('refuses later use', async () => {
    const scheduler = newScheduler();
    const colocation = await scheduler.colocate(device, TARGET);
    const scoped = scheduler.scope().on(colocation.bulk);
    await colocation.close();
    const message = /^Cannot use the colocation at device 0: it is closed/;
    expectThrow(() => colocation.urgent.run([], () => {}), 'CLOSED', message);
    expectThrow(() => scoped.parallelFor(1, {}, ''), 'CLOSED', message);
    expectThrow(() => scheduler.on(colocation.urgent), 'CLOSED', message);
    await expectRejection(colocation.bulk.warmUp([], undefined), 'CLOSED', message);
  });

  test('is refused to a host body that its tasks wait for', async () => {
    const scheduler = newScheduler();
    const colocation = await scheduler.colocate(device, TARGET);
    const x = counter(scheduler);
    const body = scheduler.on(host).run([x.readWrite()], () => colocation.close().catch(({ code }) => code));
    colocation.bulk.launch(add, one, x.readWrite(), 1);
    expect(await body.done).toBe('DEADLOCK');
  });

  test('the scheduler closes it', async () => {
    const scheduler = new Scheduler();
    const colocation = await scheduler.colocate(device, TARGET);
    colocation.bulk.launch(add, one, counter(scheduler).readWrite(), 1);
    await scheduler.close();
    expectClosed(colocation.layouts[4].urgent);
    await expectRejection(scheduler.colocate(device, TARGET), 'CLOSED');
  });

  test('the scheduler meanwhile fails colocate, which leaves no partition', async () => {
    const scheduler = new Scheduler();
    const refusal = expectRejection(scheduler.colocate(device, TARGET), 'CLOSED', /scheduler/);
    await scheduler.close();
    expect(await split([16])).toHaveLength(1);
    await refusal;
  });

  test('its place refuses its tasks', async () => {
    const partition = await device.split([64]);
    const colocation = await newScheduler().colocate(partition.places[0], TARGET);
    await partition.close();
    expectThrow(() => colocation.urgent.run([], () => {}), 'CLOSED', /partition was closed/);
    await colocation.close();
  });

  test.runIf(isSimulated)('follows a split that fails', async () => {
    const before = simulator.live('greenContexts');
    const { split: real } = addon;
    spyOn(addon, 'split').mockImplementationOnce(real).mockRejectedValueOnce(new Error('planned'));
    await expect(newScheduler().colocate(device, TARGET)).rejects.toThrow(/planned/);
    expect(simulator.live('greenContexts')).toBe(before);
  });
});
