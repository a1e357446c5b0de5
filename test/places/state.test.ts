import { ExecPlace } from 'execplace';
import { expect, test } from 'vitest';
import { cu, foreignContext, foreignGreenContext } from '../support/driver.js';
import {
  compileHold,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newLatch,
  newScheduler,
  one,
  split,
} from '../support/fixtures.js';

const device = ExecPlace.device(0);
const hold = await compileHold();

/** A kind of state that logs under which context it is made and destroyed. */
function logged(log, name = 'state') {
  return {
    create: (place) => {
      log.push(['create', name, cu.current()]);
      return { place };
    },
    destroy: (value, place) => log.push(['destroy', name, value.place === place && cu.current()]),
  };
}

test('each place makes its own value, once, with the place active', async () => {
  const log = [];
  const kind = logged(log);
  const places = [device, ...(await split([8, 8]))];
  expect(log).toEqual([]);
  for (const place of places) {
    expect(place.state(kind).place).toBe(place);
    expect(place.state(kind)).toBe(place.state(kind));
  }
  expect(log).toEqual(places.map(({ context }) => ['create', 'state', context]));
  expect(cu.current()).toBe(0n);
  expect(host.state({ create: (place) => place })).toBe(host);
});

test('a value of undefined is kept, and a create that throws is tried again', () => {
  let calls = 0;
  const kind = {
    create() {
      if (++calls === 1) throw new RangeError('not yet');
    },
  };
  expect(() => device.state(kind)).toThrow(RangeError);
  expect([device.state(kind), device.state(kind), calls]).toEqual([undefined, undefined, 2]);
});

test.each([
  ['context', foreignContext, ExecPlace.fromContext, cu.destroyContext],
  ['green context', () => foreignGreenContext(8), ExecPlace.fromGreenContext, cu.destroyGreen],
])(
  "the last release of another library's %s destroys its state, the newest first",
  async (_, make, borrow, end) => {
    const log = [];
    const [older, newer] = [logged(log, 'older'), logged(log, 'newer')];
    const handle = make(0);
    const place = borrow(handle);
    const first = place.state(older);
    borrow(handle).state(newer);
    await place.release();
    expect(log).toHaveLength(2);

    await place.release();
    expect(log.slice(2)).toEqual(['newer', 'older'].map((name) => ['destroy', name, place.context]));
    expectThrow(() => place.state(older), 'CLOSED', /released/);

    const again = borrow(handle);
    expect(again.state(older)).not.toBe(first);
    await again.release();
    end(handle);
  },
);

test('a body can make state while its place drains, and it is destroyed only after the work', async () => {
  const log = [];
  const kind = logged(log);
  const partition = await device.split([8]);
  const [place] = partition.places;
  const scheduler = newScheduler();
  const [gate, latch, token] = [newGate(), newLatch(), scheduler.token()];
  scheduler.on(host).run([token.write()], () => gate.opened);
  const body = scheduler.on(place).run([token.write()], (_, task) => task.place.state(kind).place);
  scheduler.on(place).launch(hold, one, latch.address, null, token.write());

  const closing = partition.close();
  gate.open();
  expect(await body.done).toBe(place);
  expect(await isPending(closing)).toBe(true);
  expect(log).toHaveLength(1);
  latch.open();
  await closing;
  expect(log[1]).toEqual(['destroy', 'state', place.context]);
});

test('a destroy that throws is reported once, and all else is still closed', async () => {
  const log = [];
  const cause = new Error('stuck');
  const outer = await device.split([16]);
  const [inner] = (await outer.places[0].split([8])).places;
  inner.state(logged(log));
  inner.state({
    create: () => 1,
    destroy() {
      throw cause;
    },
  });
  const error = await expectRejection(outer.close(), 'TASK_FAILED', /green context of 8 SMs.*destroy.*stuck/);
  expect(error.cause).toBe(cause);
  expect(log).toHaveLength(2);
  await outer.close();
  await split([16]);
});

test('a bad kind is refused', () => {
  expectThrow(() => device.state('cublas'), 'INVALID_ARGUMENT', /an object with create/);
  expectThrow(() => device.state({}), 'INVALID_ARGUMENT', /create must be a synchronous function/);
  expectThrow(() => device.state({ create: async () => 1 }), 'INVALID_ARGUMENT', /synchronous/);
  expectThrow(() => device.state({ create: () => 1, destroy: 2 }), 'INVALID_ARGUMENT', /destroy must be/);
});
