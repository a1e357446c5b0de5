// Vitest fails the run on an unhandled rejection, which each of these tests could cause.
import { getEventListeners } from 'node:events';
import { ExecPlace, ExecPlaceError, Scheduler } from 'execplace';
import { describe, expect, test, vi } from 'vitest';
import {
  compileAdd,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  MIB,
  newGate,
  newScheduler,
  one,
  until,
} from '../../support/fixtures.js';
import { collect, countingSource, range } from '../../support/pipelines.js';

const add = await compileAdd();
const oops = new Error('oops');
const fail = () => {
  throw oops;
};
const same = (item) => item;

describe.each([
  ['throws', () => fail(), (error) => error],
  ['rejects', async () => fail(), (error) => error],
  ['has a task that fails', (scope) => void scope.on(host).run([], fail), (error) => error.cause],
  ...[4, MIB].map((bytes) => [
    `returns ${bytes} bytes that a failed task has poisoned`,
    (scope) => {
      const x = scope.data({ dtype: 'int32', shape: [bytes / 4] });
      scope.on(host).run([x.write()], fail);
      scope.on(ExecPlace.device(0)).launch(add, one, x.readWrite(), 1);
      return x;
    },
    (error) => error.cause,
  ]),
])('an item whose callback %s', (_, spoil, causeOf) => {
  const callback = (item, scope) => (item === 2 ? spoil(scope) : item);

  test('stops the pipeline in its turn', async () => {
    const source = countingSource();
    const seen = [];
    const error = await collect(newScheduler().pipeline(source, callback), seen).catch(same);
    expect(causeOf(error)).toBe(oops);
    expect(seen).toEqual([0, 1]);
    expect(source.released).toBe(1);
  });

  test('is skipped once onError has heard of it, in its turn', async () => {
    const seen = [];
    const onError = async (error, item, index) => {
      await isPending(newGate().opened);
      seen.push([causeOf(error), item, index]);
    };
    await collect(newScheduler().pipeline([0, 2, 1, 2], callback, { onError }), seen);
    expect(seen).toEqual([0, [oops, 2, 1], 1, [oops, 2, 3]]);
  });
});

describe('a bad item', () => {
  test('stops the pipeline if onError throws', async () => {
    const source = countingSource();
    const other = new Error('too many');
    const results = newScheduler().pipeline(source, fail, { onError: () => Promise.reject(other) });
    await expect(collect(results)).rejects.toBe(other);
    expect(source.released).toBe(1);
  });

  test('whose result throws as it is read leaves no rejection unhandled', async () => {
    const spoil = (_, scope) => [
      scope.on(host).run([], fail),
      {
        get label() {
          return fail();
        },
      },
    ];
    await expect(collect(newScheduler().pipeline([1], spoil))).rejects.toBe(oops);
    await isPending(newGate().opened);
  });

  test.each(['an abort', 'return()'])('does not keep %s waiting for onError', async (how) => {
    const controller = new AbortController();
    const gate = newGate();
    const onError = vi.fn(() => gate.opened.then(fail));
    const results = newScheduler().pipeline([1], fail, { signal: controller.signal, onError });
    const next = results.next().catch(same);
    await until(() => onError.mock.calls.length === 1);
    if (how === 'an abort') controller.abort();
    else await results.return();
    expect(await next).toMatchObject(how === 'an abort' ? { code: 'ABORTED' } : { done: true });
    gate.open();
    await isPending(newGate().opened);
  });

  test('ends the drawing at once, though earlier results are still to come', async () => {
    const source = countingSource();
    const gate = newGate();
    const results = newScheduler().pipeline(source, (item) => (item < 3 ? gate.opened : fail()));
    const all = collect(results);
    expect(await isPending(all)).toBe(true);
    gate.open();
    await expect(all).rejects.toBe(oops);
    expect(source.drawn).toBe(4);
  });

  test('is not skipped after a fault, or once the scheduler is closed', async () => {
    const onError = vi.fn();
    const fault = () => Promise.reject(new ExecPlaceError('DEVICE_FAULT', 'a fault'));
    await expectRejection(collect(newScheduler().pipeline([1], fault, { onError })), 'DEVICE_FAULT');

    const scheduler = new Scheduler();
    const source = countingSource();
    const results = scheduler.pipeline(source, (_, scope) => counter(scope, { shape: [MIB] }), { onError });
    await results.next();
    await scheduler.close();
    await expectRejection(collect(results), 'CLOSED', /scheduler is closed/);
    expect([source.released, onError.mock.calls.length]).toEqual([1, 0]);
  });
});

describe('a break', () => {
  test('cancels what has not started, waits for what has, and then releases the source', async () => {
    const source = countingSource();
    const gate = newGate();
    const [started, cancelled] = [vi.fn(() => gate.opened), vi.fn()];
    const contexts = [];
    const submit = (item, scope, { signal }) => {
      contexts.push({ scope, signal });
      if (item === 0) return;
      const token = scope.token();
      scope.on(host).run([token.write()], started);
      scope.on(host).run([token.read()], cancelled);
    };
    const loop = (async () => {
      for await (const _ of newScheduler().pipeline(source, submit, { depth: 2 })) {
        await until(() => started.mock.calls.length === 2);
        break;
      }
    })();
    await until(() => contexts[0]?.signal.aborted);
    expect([await isPending(loop), source.released]).toEqual([true, 0]);
    gate.open();
    await loop;
    expect([source.drawn, source.released, cancelled.mock.calls.length]).toEqual([3, 1, 0]);
    for (const { scope } of contexts) expectThrow(() => scope.token(), 'CLOSED');
  });

  test('frees the results that were never asked for, and drops their failures', async () => {
    const scheduler = newScheduler();
    const source = countingSource();
    const submit = (item, scope) => {
      const x = counter(scope, { shape: [MIB / 4] });
      scope.on(ExecPlace.device(0)).launch(add, one, x.readWrite(), 1);
      if (item === 3) scope.on(host).run([], fail);
      return x;
    };
    for await (const _ of scheduler.pipeline(source, submit)) {
      await until(() => source.drawn >= 4);
      await scheduler.wait();
      break;
    }
    // A read that is under way is not waited for, and keeps its block until it is over.
    await until(async () => {
      await scheduler.trim();
      const { deviceBytes, hostBytes } = scheduler.stats();
      return deviceBytes + hostBytes === 0;
    });
  });

  test('waits for no callback, and one that goes on finds its scope closed', async () => {
    const gate = newGate();
    const late = [];
    const submit = async (item, scope) => {
      if (item === 0) return;
      await gate.opened;
      late.push(expectThrow(() => scope.token(), 'CLOSED'));
      fail();
    };
    const source = countingSource();
    for await (const _ of newScheduler().pipeline(source, submit, { depth: 2 })) {
      await until(() => source.drawn === 3);
      break;
    }
    gate.open();
    await until(() => late.length === 2);
  });

  test("throws what the source's clean-up throws, unless an item has failed", async () => {
    const other = new Error('cannot close');
    const source = {
      [Symbol.iterator]: () => ({ next: () => ({ value: 1 }), return: () => Promise.reject(other) }),
    };
    const results = newScheduler().pipeline(source, same, { depth: 1 });
    await results.next();
    await isPending(newGate().opened);
    await expect(results.return()).rejects.toBe(other);
    await expect(collect(newScheduler().pipeline(source, fail))).rejects.toBe(oops);
  });

  test('before the first result releases the source too, and a second is harmless', async () => {
    const source = countingSource();
    const results = newScheduler().pipeline(source, same);
    await results.return();
    await results[Symbol.asyncDispose]();
    expect([source.drawn, source.released, await results.next()]).toEqual([
      0,
      1,
      { done: true, value: undefined },
    ]);
  });
});

describe('an abort', () => {
  test('rejects the pending result, and is never skipped', async () => {
    const controller = new AbortController();
    const source = countingSource();
    const onError = vi.fn();
    const hang = () => newGate().opened;
    const all = collect(newScheduler().pipeline(source, hang, { signal: controller.signal, onError }));
    await until(() => source.drawn === 4);
    controller.abort(oops);
    expect((await expectRejection(all, 'ABORTED', /^The pipeline was aborted: oops/)).cause).toBe(oops);
    expect([source.released, onError.mock.calls.length]).toEqual([1, 0]);
  });

  test('cleans up while the consumer is away, and drops the finished results', async () => {
    const controller = new AbortController();
    const source = countingSource();
    const results = newScheduler().pipeline(source, same, { signal: controller.signal });
    await results.next();
    await until(() => source.drawn === 5);
    controller.abort();
    await until(() => source.released === 1);
    await expectRejection(results.next(), 'ABORTED');
  });

  test('beforehand draws nothing', async () => {
    const source = countingSource();
    await expectRejection(
      collect(newScheduler().pipeline(source, same, { signal: AbortSignal.abort() })),
      'ABORTED',
    );
    expect([source.drawn, source.released]).toEqual([0, 1]);
  });

  test('that never comes leaves no listener', async () => {
    const { signal } = new AbortController();
    await collect(newScheduler().pipeline(range(3), (_, scope) => scope.on(host).run([], same), { signal }));
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });
});

test.each([
  [[5, same], /source must be an iterable, an async iterable or a readable stream, but got 5/],
  [[null, same], /source must be/],
  [[Promise.resolve([]), same], /source must be/],
  [[[], 'run'], /callback must be a function/],
  [[[], same, { depth: 0 }], /depth must be an integer of at least 1/],
  [[[], same, { depth: Infinity }], /depth must be/],
  [[[], same, { signal: {} }], /signal must be an AbortSignal/],
  [[[], same, { priority: 0.5 }], /priority must be/],
  [[[], same, { onError: 'skip' }], /onError must be a function/],
  [[[], same, { skip: true }], /has no option 'skip'/],
])('bad input is refused at the call: %o', (args, message) => {
  expectThrow(() => newScheduler().pipeline(...args), 'INVALID_ARGUMENT', message);
});
