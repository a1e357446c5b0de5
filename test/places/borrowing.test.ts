import { setImmediate } from 'node:timers/promises';
import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import { describe, expect, test } from 'vitest';
import { cu, foreignContext, foreignGreenContext } from '../support/driver.js';
import {
  compileAdd,
  compileHold,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newLatch,
  newScheduler,
  one,
  read,
  smsOf,
  split,
} from '../support/fixtures.js';

const device = ExecPlace.device(0);
const add = await compileAdd();
const hold = await compileHold();

describe('one context, one place', () => {
  test('our own contexts give their own places, which a release leaves open', async () => {
    const [green] = await split([16]);
    for (const place of [device, green]) {
      expect(ExecPlace.fromContext(place.context, { device: 0 })).toBe(place);
      await place.release();
      expect(place.activate(cu.current)).toBe(place.context);
      await expectRejection(place.release(), 'INVALID_ARGUMENT', /not borrowed/);
    }
    expect(ExecPlace.device(0)).toBe(device);
    expect(ExecPlace.host()).toBe(host);
  });

  test('a green handle and its converted context are one place, confined to its SMs', async () => {
    const green = foreignGreenContext(16);
    const place = ExecPlace.fromContext(cu.convertGreen(green));
    expect(ExecPlace.fromGreenContext(green)).toBe(place);
    expect(place).toMatchObject({ kind: 'green', device: 0, smCount: 16, dataPlace: DataPlace.device(0) });

    await place.release();
    expect((await smsOf(place)).size).toBe(16);
    const nested = await place.split([8]);
    await place.release();
    expectThrow(() => place.pickStream(), 'CLOSED', /released/);
    expectThrow(() => nested.places[0].pickStream(), 'CLOSED');
    cu.destroyGreen(green);
  });

  test('one kernel gives the same on a device, a partition, and new contexts after destroyed ones', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    for (const place of [device, ...(await split([8]))])
      scheduler.on(place).launch(add, one, x.readWrite(), 1);
    const seen = new Set();
    for (let round = 0; round < 3; round++) {
      const context = foreignContext();
      const place = ExecPlace.fromContext(context);
      expect(place).toMatchObject({ kind: 'context', context, smCount: device.smCount });
      seen.add(place);
      scheduler.on(place).launch(add, one, x.readWrite(), 1);
      await place.release();
      cu.destroyContext(context);
    }
    expect(seen.size).toBe(3);
    expect(await read(x)).toBe(5);
  });

  test('a context that is destroyed while borrowed is not mistaken for its successor', async () => {
    const first = foreignContext();
    const stale = ExecPlace.fromContext(first);
    cu.destroyContext(first);
    const second = foreignContext();
    const fresh = ExecPlace.fromContext(second);
    expect(fresh).not.toBe(stale);
    expectThrow(() => stale.activate(() => {}), 'CLOSED', /destroyed/);
    await Promise.all([stale.release(), fresh.release()]);
    cu.destroyContext(second);
  });
});

describe('a bad handle is refused at construction', () => {
  test.each([0n, -1n, 2n ** 64n, 1234, '0x10', null, undefined])('%s', (handle) => {
    expectThrow(() => ExecPlace.fromContext(handle), 'INVALID_ARGUMENT', /CUcontext must be a non-null/);
    expectThrow(
      () => ExecPlace.fromGreenContext(handle),
      'INVALID_ARGUMENT',
      /CUgreenCtx must be a non-null/,
    );
  });

  test('an address at which nothing is mapped', () => {
    expectThrow(() => ExecPlace.fromContext(0x10n), 'INVALID_ARGUMENT', /nothing is mapped/);
  });

  test('a destroyed one', () => {
    const [context, green] = [foreignContext(), foreignGreenContext(8)];
    const converted = cu.convertGreen(green);
    cu.destroyContext(context);
    cu.destroyGreen(green);
    expectThrow(() => ExecPlace.fromContext(context), 'INVALID_ARGUMENT', /not a live CUcontext/);
    expectThrow(() => ExecPlace.fromContext(converted), 'INVALID_ARGUMENT', /not a live CUcontext/);
    expectThrow(() => ExecPlace.fromGreenContext(green), 'INVALID_ARGUMENT', /not a live CUgreenCtx/);
  });

  test('one on another device than was said, with no borrow counted', async () => {
    const context = foreignContext();
    const place = ExecPlace.fromContext(context);
    expectThrow(() => ExecPlace.fromContext(context, { device: 1 }), 'INVALID_ARGUMENT', /must be 0.*got 1/);
    await place.release();
    expectThrow(() => place.pickStream(), 'CLOSED');
    cu.destroyContext(context);
  });

  test('a device that is not there', () => {
    expectThrow(() => ExecPlace.device(ExecPlace.deviceCount()), 'NO_DEVICE', /deviceCount/);
    for (const ordinal of [-1, 0.5, '0', undefined])
      expectThrow(() => ExecPlace.device(ordinal), 'INVALID_ARGUMENT');
  });
});

describe('a good guest', () => {
  test('the last release drains the place, keeps the owner until then, and leaves the context alive', async () => {
    const scheduler = newScheduler();
    const [context, latch, x] = [foreignContext(), newLatch(), counter(scheduler)];
    const id = cu.contextId(context);
    const owner = new WeakRef({});
    const place = ExecPlace.fromContext(context, { owner: owner.deref() });
    scheduler.on(place).launch(hold, one, latch.address, x.readWrite());

    const released = place.release();
    expect(await isPending(released)).toBe(true);
    expectThrow(() => ExecPlace.fromContext(context), 'CLOSED', /release\(\) has resolved/);
    gc();
    expect(owner.deref()).toBeDefined();
    latch.open();
    await released;
    await setImmediate();
    gc();
    expect(owner.deref()).toBeUndefined();
    expect(cu.contextId(context)).toBe(id);
    cu.destroyContext(context);
    expect(await read(x)).toBe(1);
  });

  test("the caller's context and stack depth never change, though one of two interleaved users throws", async () => {
    const context = foreignContext();
    cu.push(context);
    const seen = new Set();
    const check = () => seen.add(cu.current());
    const scheduler = new Scheduler();
    const partition = await device.split([16, 'rest']);
    const use = async (place, error) => {
      const x = scheduler.data(new Int32Array(1));
      for (let round = 0; round < 5; round++) {
        scheduler.on(place).launch(add, one, x.readWrite(), 1);
        expect(await scheduler.on(place).run([x.read()], cu.current).done).toBe(place.context);
        check();
        expect(place.activate(() => [device.activate(cu.current), cu.current()])).toEqual([
          device.context,
          place.context,
        ]);
        check();
      }
      place.activate(() => {
        if (error) throw error;
      });
      return read(x);
    };
    const error = new Error('mine');
    const results = await Promise.allSettled([use(partition.places[0], error), use(partition.places[1])]);
    check();
    await scheduler.close();
    await partition.close();
    check();

    expect(results).toEqual([
      { status: 'rejected', reason: error },
      { status: 'fulfilled', value: 5 },
    ]);
    expect(seen).toEqual(new Set([context]));
    expect(cu.pop()).toBe(context);
    expect(cu.current()).toBe(0n);
    cu.destroyContext(context);
  });

  test('a function that leaves the context stack unbalanced does no harm to its caller', () => {
    const [bottom, top] = [foreignContext(), foreignContext()];
    const pushTwice = () => [cu.push(bottom), cu.push(device.context)];
    const replace = () => [cu.pop(), cu.push(bottom)];
    for (const meddle of [pushTwice, replace, cu.pop]) {
      device.activate(meddle);
      expect(cu.current()).toBe(0n);
      cu.push(bottom);
      cu.push(top);
      device.activate(meddle);
      expect([cu.pop(), cu.pop(), cu.current()]).toEqual([top, bottom, 0n]);
    }
    for (const context of [bottom, top]) cu.destroyContext(context);
  });

  test('activate takes only synchronous functions, and passes on whatever they throw', () => {
    for (const place of [host, device]) {
      expectThrow(() => place.activate(async () => {}), 'INVALID_ARGUMENT', /synchronous/);
      expectThrow(() => place.activate(() => Promise.resolve()), 'INVALID_ARGUMENT', /returned a promise/);
      for (const value of ['text', undefined, 7]) {
        const thrown = [];
        try {
          place.activate(() => {
            throw value;
          });
        } catch (error) {
          thrown.push(error);
        }
        expect(thrown).toEqual([value]);
      }
    }
    expect(cu.current()).toBe(0n);
  });

  test("another library's memory is whole after 100 schedulers", async () => {
    const values = Int32Array.of(1, 2, 3, 4);
    const address = device.activate(() => cu.allocate(16));
    device.activate(() => cu.upload(address, values, 16));
    for (let round = 0; round < 100; round++) {
      const scheduler = new Scheduler();
      scheduler.on(device).launch(add, one, counter(scheduler).readWrite(), 1);
      await scheduler.close();
    }
    const after = new Int32Array(4);
    device.activate(() => cu.download(after, address, 16));
    device.activate(() => cu.free(address));
    expect(after).toEqual(values);
  });
});
