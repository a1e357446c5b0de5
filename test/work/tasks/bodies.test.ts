import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { cu } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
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
  split,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);

test.each([host, device])(
  'a body at %s is never called inside run, and done gives its result',
  async (place) => {
    const scheduler = newScheduler();
    let calls = 0;
    const tasks = Array.from({ length: 600 }, (_, index) =>
      scheduler.on(place).run([], () => ++calls && index),
    );
    expect(calls).toBe(0);
    expect(tasks[0].then).toBeUndefined();
    await scheduler.wait();
    expect(calls).toBe(600);
    expect(tasks[599].done).toBe(tasks[599].done);
    expect(await tasks[599].done).toBe(599);
  },
);

describe('at a GPU place', () => {
  test('a body gets views and a stream of its place, with the place active', async () => {
    const [green] = await split([16]);
    const scheduler = newScheduler();
    const data = scheduler.data({ dtype: 'int16', shape: [2, 3, 4] });
    const task = scheduler
      .on(green)
      .run([data.write(), scheduler.token().read()], (views, { stream, place }) => {
        cu.setAsync(views[0].pointer, 0x00020001, 12, stream);
        return { views, place, contexts: [cu.current(), cu.streamContext(stream)] };
      });
    expect(await task.done).toEqual({
      views: [
        {
          pointer: expect.any(BigInt),
          dtype: 'int16',
          shape: [2, 3, 4],
          strides: [12, 4, 1],
          byteLength: 48,
        },
        undefined,
      ],
      place: green,
      contexts: [green.context, green.context],
    });
    expect(await data.get({ offset: 22 })).toEqual(Int16Array.of(1, 2));
  });

  test('a body is called before its inputs are computed, and its work runs after them', async () => {
    const [a, b] = await split([8, 8]);
    const scheduler = newScheduler();
    const [latch, called, x, y] = [newLatch(), newGate(), counter(scheduler), counter(scheduler)];
    scheduler.on(a).launch(hold, one, latch.address, x.readWrite());
    const task = scheduler.on(b).run([x.read(), y.write()], ([from, to], { stream }) => {
      cu.copyAsync(to.pointer, from.pointer, 4, stream);
      called.open();
    });
    scheduler.on(a).launch(add, one, y.readWrite(), 10);
    await called.opened;
    expect(await isPending(task.done)).toBe(true);
    latch.open();
    expect(await read(y)).toBe(11);
  });

  test('a body must be synchronous', async () => {
    const executor = newScheduler().on(device);
    expectThrow(() => executor.run([], async () => {}), 'INVALID_ARGUMENT', /synchronous/);
    await expectRejection(
      executor.run([], () => Promise.reject(1)).done,
      'INVALID_ARGUMENT',
      /returned a promise/,
    );
  });
});

describe('at the host', () => {
  test('at most hostConcurrency bodies run at once, the highest priority first', async () => {
    const scheduler = newScheduler({ hostConcurrency: 2 });
    const [gate, started] = [newGate(), []];
    for (const priority of [0, 0, 1, -1, 5]) {
      scheduler.on(host, { priority }).run([], (_, { signal }) => {
        signal.throwIfAborted();
        started.push(priority);
        return gate.opened;
      });
    }
    expect(await isPending(scheduler.wait())).toBe(true);
    expect(started).toEqual([0, 0]);
    gate.open();
    await scheduler.wait();
    expect(started).toEqual([0, 0, 5, 1, -1]);
  });

  test("a token's readers run together, between its writers, wherever those run", async () => {
    const scheduler = newScheduler();
    const [token, latch, gate, log] = [scheduler.token(), newLatch(), newGate(), []];
    scheduler.on(device).launch(hold, one, latch.address, null, token.write());
    for (const name of ['a', 'b'])
      scheduler.on(host).run([token.read()], () => log.push(name) && gate.opened);
    const last = scheduler.on(device).run([token.write()], () => log.push('last'));
    expect([await isPending(last.done), log]).toEqual([true, []]);
    latch.open();
    await expect.poll(() => log).toEqual(['a', 'b']);
    gate.open();
    await last.done;
    expect(log).toEqual(['a', 'b', 'last']);
  });

  test('a body may submit tasks, which come after all that was submitted before', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    const outer = scheduler.on(host).run([x.readWrite()], ([values]) => {
      scheduler.on(device).launch(add, one, x.readWrite(), 1);
      values[0] = 5;
    });
    scheduler.on(host).run([x.readWrite()], ([values]) => values.fill(values[0] * 2));
    await outer.done;
    expect(await read(x)).toBe(11);
  });
});
