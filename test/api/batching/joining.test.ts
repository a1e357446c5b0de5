// Which requests share a batch, and when it goes out.
import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  add,
  addHundred,
  answerTo,
  device,
  PAIR,
  pair,
  stalled,
  turns,
  watched,
} from '../../support/batchers.js';
import { cu, driverPath } from '../../support/driver.js';
import { expectRejection, host, isPending, newScheduler, replayedBy, until } from '../../support/fixtures.js';
import { range } from '../../support/pipelines.js';
import { hasPackages, importFile } from '../../support/python.js';

const HOUR_MS = 3_600_000;

describe('with no delay', () => {
  test('a lone request goes out before the event loop turns', async () => {
    const callback = vi.fn((batch, scope) => addHundred(batch, scope));
    const batcher = newScheduler().batcher({ input: PAIR, maxBatch: 8 }, callback);
    const sentBefore = new Promise((resolve) => setImmediate(() => resolve(callback.mock.calls.length)));
    expect(await batcher.run(pair(1))).toEqual(answerTo(1));
    expect(await sentBefore).toBe(1);
  });

  test('the requests of one turn join, however many promises lie between them', async () => {
    const { run, batches } = watched({ maxBatch: 8 });
    const later = async (id) => {
      for (let hop = 0; hop < 10; hop++) await null;
      return run(id);
    };
    const results = await new Promise((resolve) =>
      setImmediate(() => resolve(Promise.all([run(1), later(2)]))),
    );
    expect([results, batches]).toEqual([[answerTo(1), answerTo(2)], [[1, 2]]]);
  });

  test('full batches go out two at a time, and a partial one waits for both', async () => {
    const { run, batches, release, releaseAll } = stalled({ maxBatch: 2 });
    const results = range(7).map((id) => run(id));
    await turns();
    expect(batches.flat()).toEqual(range(4));
    release(1);
    await results[2];
    await until(() => batches.length > 2);
    release(2);
    await results[4];
    await turns();
    expect(batches.flat()).toEqual(range(6));
    releaseAll();
    expect(await Promise.all(results)).toEqual(range(7).map(answerTo));
  });

  test('the requests that come while a batch is in flight join', async () => {
    const { run, batches, releaseAll } = stalled({ maxBatch: 8 });
    const results = [];
    for (const id of range(5)) {
      results.push(run(id));
      await turns();
    }
    releaseAll();
    await Promise.all(results);
    expect(batches).toEqual([[0], [1, 2, 3, 4]]);
  });

  test.each([
    [4, 4],
    [8, 8],
    [32, 8],
  ])('%i callers in closed loops stay in batches of %i', async (callers, size) => {
    const { run, batches } = watched({ maxBatch: 8 });
    await Promise.all(
      range(callers).map(async (id) => {
        for (let round = 0; round < 5; round++) expect(await run(id)).toEqual(answerTo(id));
      }),
    );
    expect(batches.map((ids) => new Set(ids).size)).toEqual(Array((5 * callers) / size).fill(size));
  });

  test('a long queue of batches that never wait for the GPU lets the event loop turn', async () => {
    const batcher = newScheduler().batcher({ input: PAIR, maxBatch: 1 }, (batch) => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
      return batch;
    });
    let answered = 0;
    const answeredAtTurn = new Promise((resolve) => setImmediate(() => resolve(answered)));
    await Promise.all(range(12).map((id) => batcher.run(pair(id)).then(() => answered++)));
    expect(await answeredAtTurn).toBeLessThan(12);
  });
});

describe('with maxDelayMs', () => {
  test('a partial batch waits until it is full', async () => {
    const { run, batches } = watched({ maxBatch: 2, maxDelayMs: HOUR_MS });
    const first = run(1);
    expect(await isPending(first)).toBe(true);
    await Promise.all([first, run(2)]);
    expect(batches).toEqual([[1, 2]]);
  });

  test('it goes out once the delay is over', async () => {
    expect(await watched({ maxBatch: 2, maxDelayMs: 2.5 }).run(1)).toEqual(answerTo(1));
  });

  test('close() ends the delay', async () => {
    const { run, batcher } = watched({ maxBatch: 2, maxDelayMs: HOUR_MS });
    const result = run(1);
    await turns();
    await batcher.close();
    expect(await result).toEqual(answerTo(1));
  });
});

test('a batch is padded with its own last row, to a power of two or maxBatch', async () => {
  const { run, batches } = watched({ maxBatch: 6 });
  for (const ids of [[1, 2, 3, 4, 5], [6, 7, 8], [9, 10], [11]])
    expect(await Promise.all(ids.map((id) => run(id)))).toEqual(ids.map(answerTo));
  expect(batches).toEqual([[1, 2, 3, 4, 5, 5], [6, 7, 8, 8], [9, 10], [11]]);
});

test('an observer sees the open batchers, each batch and each refusal', async () => {
  const { scheduler, batcher, run } = watched({ maxBatch: 4, queueLimit: 4, name: 'pairs' });
  const { open, observers } = scheduler.runtime.batchers;
  const seen = [];
  observers.add({
    onBatch: ({ name }, paddedSize, waitsMs) => seen.push([name, paddedSize, waitsMs]),
    onRefusal: ({ name }, code) => seen.push([name, code]),
  });
  const now = vi.spyOn(performance, 'now');
  const results = [1, 2, 4].map((id) => {
    now.mockReturnValue(id);
    return run(id);
  });
  now.mockReturnValue(10);
  expect([...open].map(({ name, queueLength }) => [name, queueLength])).toEqual([['pairs', 3]]);
  await Promise.all([expectRejection(batcher.run([]), 'INVALID_ARGUMENT'), turns()]).finally(() =>
    now.mockRestore(),
  );
  await Promise.all([...results, batcher.close()]);
  expect(seen).toEqual([
    ['pairs', 'INVALID_ARGUMENT'],
    ['pairs', 4, [9, 8, 6]],
  ]);
  expect(open.size).toBe(0);
});

describe('a batch', () => {
  /** To CUDA, a lower number is more urgent. */
  async function streamPriorityOf(scheduler, options, where) {
    let priority: bigint;
    const batcher = scheduler.batcher({ input: PAIR, maxBatch: 4, ...options }, (batch, scope) => {
      scope.on(where).run([], (_, { stream }) => {
        priority = BigInt.asIntN(32, cu.streamPriority(stream));
      });
      return addHundred(batch, scope, where);
    });
    expect(await Promise.all(range(3).map((id) => batcher.run(pair(id))))).toEqual(range(3).map(answerTo));
    return priority;
  }

  test("has the batcher's priority", async () => {
    expect(await streamPriorityOf(newScheduler(), { priority: 2 }, device)).toBe(-2n);
  });

  test("can be a colocation's request", async () => {
    const scheduler = newScheduler();
    const { urgent } = await scheduler.colocate(device, { p99Ms: 5 });
    expect(await streamPriorityOf(scheduler, {}, urgent)).toBe(-1n);
  });

  test("has the async context of the batcher, and no request's", async () => {
    const [storage, stores] = [new AsyncLocalStorage(), []];
    const { run } = storage.run('maker', () =>
      watched({ maxBatch: 2 }, () => void stores.push(storage.getStore())),
    );
    await storage.run('caller', () => run(1));
    storage.disable();
    expect(stores).toEqual(['maker']);
  });

  test('gets the slot of a host body that awaits it', async () => {
    const scheduler = newScheduler({ hostConcurrency: 1 });
    const batcher = scheduler.batcher({ input: PAIR, maxBatch: 2 }, (batch, scope) => {
      scope.on(host).run([batch.readWrite()], ([values]) => void values.reverse());
      return batch;
    });
    expect(await scheduler.on(host).run([], () => batcher.run(pair(1))).done).toEqual(pair(-1));
  });

  test('is replayed once its launches have come often enough', async () => {
    const scheduler = newScheduler();
    const batcher = scheduler.batcher({ input: PAIR, maxBatch: 4 }, (batch, scope) => {
      for (let i = 0; i < 50; i++) scope.on(device).launch(add, { grid: 1, block: 8 }, batch.readWrite(), 2);
      return batch;
    });
    const round = async () =>
      expect(await Promise.all(range(3).map((id) => batcher.run(pair(id))))).toEqual(range(3).map(answerTo));
    await until(async () => (await replayedBy(scheduler, round)) === 50);
  });

  test.skipIf(!hasPackages('numpy'))('reuses one capture of a Python body for each padded size', async () => {
    const driven = await importFile(new URL('../../bindings/python/driven.py', import.meta.url));
    await driven.call('reset', driverPath);
    const copy = await driven.body('copy', { capture: true });
    const batcher = newScheduler().batcher({ input: PAIR, maxBatch: 8 }, (batch, scope) => {
      const output = scope.data({ dtype: 'int32', shape: batch.shape });
      scope.on(device).run([batch.read(), output.write()], copy);
      return output;
    });
    for (const count of [3, 4, 3, 4, 3, 5, 6, 7, 8, 5, 3]) {
      const requests = range(count).map((id) => pair(10 * count + id));
      expect(await Promise.all(requests.map((request) => batcher.run(request)))).toEqual(requests);
    }
    expect(await driven.call('kinds')).toBe('eeceec');
  });
});

test('a delay ends while the program fakes its timers and its clock', async () => {
  const { run } = watched({ maxBatch: 2, maxDelayMs: 1 });
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  expect(await run(1)).toEqual(answerTo(1));
}, 10_000);
