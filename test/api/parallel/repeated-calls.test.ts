import { ExecPlace } from 'execplace';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { LoopPlan } from '../../../src/api/parallel/loop-plan.js';
import { Sequencer } from '../../../src/core/order/sequencer.js';
import { KernelCode } from '../../../src/work/kernels/code.js';
import { expectThrow, host, newScheduler, read, split } from '../../support/fixtures.js';

const device = ExecPlace.device(0);

const reals = (scheduler, shape = [1000], dtype = 'float32') => scheduler.data({ dtype, shape, fill: 1 });

function spyOn(...what) {
  const spy = vi.spyOn(...what);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

describe('with nothing compiled or run', () => {
  /** Gives a function that calls an action, and describes the launches that it submits. */
  function watchLaunches() {
    spyOn(KernelCode.prototype, 'startPreparing').mockImplementation(() => {});
    const { mock } = spyOn(Sequencer.prototype, 'submit').mockImplementation(({ bucket }) =>
      bucket?.noteOutcome(1),
    );
    return (action) => {
      mock.calls.length = 0;
      action();
      return mock.calls.flatMap(([{ action, args }]) => {
        if (!action.code) return [];
        const { code, geometry, givenName } = action;
        const values = args.map((value) => (value?.data ? `${value.mode} ${value.data.shape}` : value));
        return { source: code.module.source, geometry, givenName, values };
      });
    };
  }

  const usual = (scheduler) => ({
    at: scheduler.on(device),
    shape: [1000, 1],
    args: {
      x: reals(scheduler).read(),
      y: reals(scheduler).write(),
      a: 2,
      t: reals(scheduler, []).reduce('sum'),
    },
    body: ';',
    options: { preamble: '', headers: { 'a.h': '' } },
  });

  /** Each changes the usual call in place, as a caller may. */
  const changes = {
    'an extent': ({ shape }) => shape.splice(0, 1, 2000),
    'an inner extent': ({ shape }) => shape.splice(1, 1, 2),
    'the rank': ({ shape }) => shape.pop(),
    'the body': (call) => (call.body = ';;'),
    'the preamble': ({ options }) => (options.preamble = ';'),
    "a header's text": ({ options }) => (options.headers['a.h'] = ';'),
    "a header's name": ({ options }) => (options.headers = { 'b.h': '' }),
    'the name': ({ options }) => (options.name = 'named'),
    'one argument more': ({ args }) => (args.b = 2),
    'one argument fewer': ({ args }) => delete args.t,
    "an argument's name": ({ args }) => delete Object.assign(args, { u: args.t }).t,
    "the arguments' order": (call) => (call.args = { y: undefined, ...call.args }),
    "a scalar's value": ({ args }) => (args.a = 3),
    "a scalar's type": ({ args }) => (args.a = Float32Array.of(2)),
    'a boolean for a number': ({ args }) => (args.a = true),
    'data for a scalar': ({ args }, scheduler) => (args.a = reals(scheduler, [], 'float64').read()),
    'a token for data': ({ args }, scheduler) => (args.x = scheduler.token().read()),
    'data for a reduction': ({ args }, scheduler) => (args.t = reals(scheduler, []).write()),
    "data's type": ({ args }, scheduler) => (args.x = reals(scheduler, [1000], 'int32').read()),
    "data's rank": ({ args }, scheduler) => (args.x = reals(scheduler, [1000, 1]).read()),
    "data's extent": ({ args }, scheduler) => (args.x = reals(scheduler, [2000]).read()),
    'data that needs wide offsets': ({ args }, scheduler) => (args.z = wide(scheduler, 2 ** 30 + 1)),
    'a write for a read': ({ args }, scheduler) => (args.x = reals(scheduler).write()),
    'a readWrite for a write': ({ args }, scheduler) => (args.y = reals(scheduler).readWrite()),
    'an alias': ({ args }) => (args.x = args.y.handle.read()),
    "a reduction's operator": ({ args }, scheduler) => (args.t = reals(scheduler, []).reduce('max')),
    "a reduction's identity": ({ args }, scheduler) =>
      (args.t = reals(scheduler, []).reduce({ combine: 'a + b', identity: 1 })),
    'the host for a GPU': (call, scheduler) => (call.at = scheduler.on(host)),
  };

  const wide = (scheduler, length) => reals(scheduler, [length], 'uint8').read();
  const submit = ({ at, shape, args, body, options }) => at.parallelFor(shape, args, body, options);

  /** What `second` launches after `first` must be what it launches in a new scheduler. */
  function expectAsIfFirst(first, second) {
    const launchesOf = watchLaunches();
    const [used, fresh] = [newScheduler(), newScheduler()].map((scheduler) => {
      const call = usual(scheduler);
      first(call, scheduler);
      return { scheduler, call };
    });
    const before = launchesOf(() => submit(used.call));
    const [after, expected] = [used, fresh].map(({ call, scheduler }) => {
      second(call, scheduler);
      return launchesOf(() => submit(call));
    });
    expect(after).toEqual(expected);
    expect(after).not.toEqual(before);
  }

  test.each(Object.entries(changes))('a call that differs in %s gets launches of its own', (_, change) => {
    expectAsIfFirst((call, scheduler) => {
      call.args = { z: wide(scheduler, 1), ...call.args };
    }, change);
  });

  test.each([
    ['their SMs', (s, [small]) => s.on(small), (s) => s.on(device)],
    ['being preemptible', (s) => s.on(device), (s) => s.on(device, { preemptible: true })],
    ['their number', (s, [small]) => s.grid([small]), (s, places) => s.grid(places)],
    ['their shares', (s, places) => s.grid(places), (s, places) => s.grid(places, { shares: 'cyclic' })],
  ])('so does one whose places differ in %s', async (_, first, second) => {
    const places = await split([16, 'rest']);
    expectAsIfFirst(
      (call, scheduler) =>
        Object.assign(call, { at: first(scheduler, places), shape: 2 ** 24, args: { t: call.args.t } }),
      (call, scheduler) => Object.assign(call, { at: second(scheduler, places) }),
    );
  });

  test('scopes share a plan, and only so many plans are kept', () => {
    watchLaunches();
    const { mock } = spyOn(LoopPlan.prototype, 'serves');
    const scheduler = newScheduler();
    const isKept = (shape, body) => {
      mock.results.length = 0;
      scheduler.scope().on(device).parallelFor(shape, {}, body);
      return mock.results.some(({ value }) => value);
    };
    expect([isKept(0, ''), isKept(0, '')]).toEqual([false, true]);
    for (let shape = 1; shape <= 16; shape++) isKept(shape, '');
    expect([isKept(1, ''), isKept(0, '')]).toEqual([true, false]);
    for (let body = 1; body <= 1024; body++) isKept(0, `${body};`);
    expect([isKept(0, '1;'), isKept(0, '')]).toEqual([true, false]);
  });
});

test('a repeated call has its own data and scalars, and is refused as a first one is', async () => {
  const scheduler = newScheduler();
  const loop = (args) => scheduler.on(device).parallelFor(1000, args, 't += a * x[i]; y = a;');
  const scalar = () => reals(scheduler, []);
  const args = { x: reals(scheduler).read(), y: scalar().write() };
  const totals = [scalar(), scalar()];
  for (const [a, total] of totals.entries()) loop({ ...args, t: total.reduce('sum'), a: a + 2 });
  expect(await Promise.all(totals.map(read))).toEqual([2000, 3000]);

  const [total, closed] = [scalar(), reals(scheduler)];
  const good = { ...args, t: total.reduce('sum'), a: 1 };
  const blank = scheduler.data({ dtype: 'float32', shape: [1000] });
  closed.close();
  expectThrow(() => loop({ ...args, t: good.t, i: 1 }), 'INVALID_ARGUMENT', /a C\+\+ identifier/);
  expectThrow(() => loop({ ...good, a: '1' }), 'INVALID_ARGUMENT', /argument 'a'/);
  expectThrow(() => loop({ ...good, y: total.write() }), 'INVALID_ARGUMENT', /writes it as 'y' too/);
  expectThrow(() => loop({ ...good, x: closed.read() }), 'CLOSED');
  expectThrow(() => loop({ ...good, x: blank.read() }), 'UNINITIALIZED_DATA');
  expect(scheduler.stats().tasks).toBe(4);
});

test("the shapes that the program sees are not the scheduler's own", async () => {
  const scheduler = newScheduler();
  const shape = [4];
  const x = reals(scheduler, shape);
  shape[0] = 5;
  await scheduler.on(device).run([x.read()], ([view]) => view.shape.fill(6)).done;
  expect([x.shape, x.rows(0, 2).shape].map((each) => [each, Object.isFrozen(each)])).toEqual([
    [[4], true],
    [[2], true],
  ]);
});

test('a first write is refused as any other is, also after tasks that have passed', async () => {
  const scheduler = newScheduler();
  const scope = scheduler.scope();
  const [inScope, outside] = [scope.on(host), scheduler.on(host)];
  const blank = (owner = scheduler) => owner.data({ dtype: 'float32', shape: [4] });
  const write = (executor, data) => executor.run([data.write()], () => {});
  write(inScope, blank());
  const [closed, tiled] = [blank(), blank()];
  const tile = tiled.rows(0, 2);
  closed.close();
  tiled.close();
  await scope.close();
  expectThrow(() => write(outside, closed), 'CLOSED');
  expectThrow(() => write(outside, tile), 'CLOSED');
  expectThrow(() => write(outside, blank(newScheduler())), 'INVALID_ARGUMENT', /another scheduler/);
  expectThrow(() => outside.run([blank().readWrite()], () => {}), 'UNINITIALIZED_DATA');
  expectThrow(() => write(inScope, blank()), 'CLOSED', /scope/);
});
