import { once } from 'node:events';
import { PassThrough, Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { ExecPlace } from 'execplace';
import { describe, expect, test, vi } from 'vitest';
import {
  compileAdd,
  expectRejection,
  expectThrow,
  isPending,
  newGate,
  newScheduler,
  one,
  until,
} from '../../support/fixtures.js';
import { collect, countingSource, range } from '../../support/pipelines.js';

const add = await compileAdd();
const oops = new Error('oops');
const same = (item) => item;

const KINDS = {
  'a generator': same,
  'an async generator': async function* (items) {
    yield* items;
  },
  'a Node.js stream': (items) => Readable.from(items, { highWaterMark: 1 }),
  'a web stream': (items) => ReadableStream.from(items),
};

describe.each(Object.entries(KINDS))('%s', (_, sourceOf) => {
  test('gives its items, or none', async () => {
    const scheduler = newScheduler();
    expect(await collect(scheduler.pipeline(sourceOf(range(9)), same))).toEqual(range(9));
    expect(await collect(scheduler.pipeline(sourceOf([]), same))).toEqual([]);
  });

  test('that fails stops the pipeline after the earlier results, and is never skipped', async () => {
    const gate = newGate();
    function* failing() {
      yield* range(2);
      throw oops;
    }
    const [seen, drawn, onError] = [[], [], vi.fn()];
    const slowly = (item) => drawn.push(item) && gate.opened.then(() => item);
    const all = collect(newScheduler().pipeline(sourceOf(failing()), slowly, { onError }), seen);
    expect(await isPending(all)).toBe(true);
    gate.open();
    await expect(all).rejects.toBe(oops);
    // A Node.js stream that fails drops what it has buffered.
    expect(seen).toEqual(drawn);
    expect(seen[0]).toBe(0);
    expect(onError).not.toHaveBeenCalled();
  });

  test('is released by a break', async () => {
    const released = vi.fn();
    function* endless() {
      try {
        for (;;) yield 1;
      } finally {
        released();
      }
    }
    for await (const _ of newScheduler().pipeline(sourceOf(endless()), same)) break;
    await until(() => released.mock.calls.length === 1);
  });
});

/** Each gives one item and then hangs. */
const HANGING = {
  'an iterator': () => {
    const items = [Promise.resolve({ value: 1 }), new Promise(() => {})];
    const iterator = { next: () => items.shift(), return: vi.fn(() => new Promise(() => {})) };
    return [{ [Symbol.asyncIterator]: () => iterator }, () => iterator.return.mock.calls.length === 1];
  },
  'a Node.js stream': () => {
    const stream = new PassThrough({ objectMode: true });
    stream.write(1);
    return [stream, () => stream.destroyed];
  },
  'a web stream': () => {
    const cancel = vi.fn();
    return [
      new ReadableStream({ start: (to) => to.enqueue(1), cancel }),
      () => cancel.mock.calls.length === 1,
    ];
  },
};

describe.each(Object.entries(HANGING))('%s that hangs', (_, open) => {
  test('is released by return(), which ends the pending next()', async () => {
    const [source, isReleased] = open();
    const results = newScheduler().pipeline(source, same);
    expect((await results.next()).value).toBe(1);
    const next = results.next();
    expect(await isPending(next)).toBe(true);
    await results.return();
    expect([(await next).done, isReleased()]).toEqual([true, true]);
  });

  test('is released by an abort', async () => {
    const [source, isReleased] = open();
    const controller = new AbortController();
    const all = collect(newScheduler().pipeline(source, same, { signal: controller.signal }));
    expect(await isPending(all)).toBe(true);
    controller.abort();
    await expectRejection(all, 'ABORTED');
    expect(isReleased()).toBe(true);
  });

  test('is released by a bad item', async () => {
    const [source, isReleased] = open();
    const late = () => isPending(newGate().opened).then(() => Promise.reject(oops));
    await expect(collect(newScheduler().pipeline(source, late))).rejects.toBe(oops);
    expect(isReleased()).toBe(true);
  });
});

test.each(['yields', 'throws'])('a generator that %s after the stop ends then, unheard', async (ending) => {
  const gate = newGate();
  const [callback, released] = [vi.fn(), vi.fn()];
  async function* slow() {
    try {
      yield 1;
      await gate.opened;
      if (ending === 'throws') throw oops;
      yield 2;
    } finally {
      released();
    }
  }
  for await (const _ of newScheduler().pipeline(slow(), callback)) {
    await isPending(gate.opened);
    break;
  }
  gate.open();
  await until(() => released.mock.calls.length === 1);
  expect(callback).toHaveBeenCalledOnce();
});

test('a stream that fails before the first result is asked for rejects that', async () => {
  const stream = new PassThrough();
  const results = newScheduler().pipeline(stream, same);
  await new Promise((resolve) => stream.destroy(oops).on('close', resolve));
  await expect(results.next()).rejects.toBe(oops);
});

test('a refusal leaves a web stream unlocked, and a locked one or a broken iterator is refused', async () => {
  const scheduler = newScheduler();
  const stream = new ReadableStream();
  expectThrow(() => scheduler.pipeline(stream, same, { depth: 0 }), 'INVALID_ARGUMENT');
  stream.getReader();
  expectThrow(() => scheduler.pipeline(stream, same), 'INVALID_ARGUMENT', /no other reader/);
  const broken = { [Symbol.iterator]: () => ({ next: () => 5 }) };
  await expectRejection(collect(scheduler.pipeline(broken, same)), 'INVALID_ARGUMENT', /next\(\) must be/);
});

describe.each([
  ['as the source', (scheduler, from, callback) => [scheduler.pipeline(from, callback)]],
  [
    'as a stage',
    (scheduler, from, callback) => [
      from,
      (items, { signal }) => scheduler.pipeline(items, callback, { signal }),
    ],
  ],
])('in stream.pipeline, %s', (_, stagesOf) => {
  const sink = (write) => new Writable({ objectMode: true, highWaterMark: 1, write });

  test('it passes results on in order', async () => {
    const words = [];
    const submit = (value, scope) => {
      const x = scope.data(Int32Array.of(value));
      scope.on(ExecPlace.device(0)).launch(add, one, x.readWrite(), 100);
      return x;
    };
    const to = sink(([word], _, next) => words.push(word - 100) && setImmediate(next));
    await pipeline(...stagesOf(newScheduler(), Readable.from(range(20)), submit), to);
    expect(words).toEqual(range(20));
  });

  test("a bad item's own error comes out, and both ends are destroyed", async () => {
    const [from, to] = [Readable.from(countingSource()), sink((_item, _, next) => next())];
    const stages = stagesOf(newScheduler(), from, (item) => (item === 5 ? Promise.reject(oops) : item));
    await expect(pipeline(...stages, to)).rejects.toBe(oops);
    expect([from.destroyed, to.destroyed]).toEqual([true, true]);
  });

  test('a full sink stops the drawing, and one that fails releases the source', async () => {
    const [from, to] = [Readable.from(countingSource()), sink(() => {})];
    const callback = vi.fn(same);
    const closed = once(from, 'close').catch(() => {});
    const all = pipeline(...stagesOf(newScheduler(), from, callback), to);
    await until(() => callback.mock.calls.length >= 5);
    expect([await isPending(all), callback.mock.calls.length]).toEqual([true, 5]);
    to.destroy(oops);
    await expect(all).rejects.toBe(oops);
    await closed;
  });
});
