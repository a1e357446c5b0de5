// Aborts, failures, the queue's limit and closing. Vitest fails the run on an unhandled rejection.
import { getEventListeners } from 'node:events';
import { describe, expect, test } from 'vitest';
import { addHundred, answerTo, device, PAIR, pair, stalled, turns, watched } from '../../support/batchers.js';
import {
  compileHold,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newLatch,
  newScheduler,
  one,
} from '../../support/fixtures.js';
import { range } from '../../support/pipelines.js';
import { runProgram } from '../../support/program.js';

const hold = await compileHold();
const oops = new Error('oops');
const fail = () => {
  throw oops;
};

describe('an aborted request', () => {
  test('rejects at once, whether it is in a batch, in the queue or new, and the others go on', async () => {
    const { run, batches, releaseAll } = stalled({ maxBatch: 4, name: 'pairs' });
    const controller = new AbortController();
    const { signal } = controller;
    const [a, sent] = [run(1), run(2, { signal })];
    await turns();
    const [b, waiting, c] = [run(3), run(4, { signal }), run(5)];
    controller.abort(oops);
    for (const aborted of [sent, waiting, run(6, { signal })]) {
      const error = await expectRejection(
        aborted,
        'ABORTED',
        /request to the batcher 'pairs' was aborted: oops/,
      );
      expect(error.cause).toBe(oops);
    }
    releaseAll();
    expect(await Promise.all([a, b, c])).toEqual([1, 3, 5].map(answerTo));
    expect(batches).toEqual([
      [1, 2],
      [3, 5],
    ]);
  });

  test('has one listener with all the others of its signal, until they are answered or have failed', async () => {
    const { run } = watched({ maxBatch: 8 }, (index) => index === 1 && fail());
    const { signal } = new AbortController();
    const results = range(20).map((id) => run(id, { signal }));
    expect(getEventListeners(signal, 'abort')).toHaveLength(1);
    await Promise.allSettled(results);
    expect(getEventListeners(signal, 'abort')).toHaveLength(0);
  });
});

test.each([
  ['throws', fail, (error) => error],
  ['rejects', async () => fail(), (error) => error],
  ...[
    ['has a task that poisons its output', (batch) => [batch.write()]],
    ['has another task that fails', () => []],
  ].map(([what, accessesOf]) => [
    what,
    (batch, scope) => {
      scope.on(host).run(accessesOf(batch), fail);
      return batch;
    },
    (error) => error.cause,
  ]),
])('a batch whose callback %s fails its own requests, and frees its data', async (_, spoil, causeOf) => {
  const [scheduler, inputs] = [newScheduler(), []];
  const batcher = scheduler.batcher({ input: PAIR, maxBatch: 2 }, (batch, scope) =>
    inputs.push(batch) === 2 ? spoil(batch, scope) : addHundred(batch, scope),
  );
  const results = await Promise.all(range(6).map((id) => batcher.run(pair(id)).catch(causeOf)));
  expect(results).toEqual([answerTo(0), answerTo(1), oops, oops, answerTo(4), answerTo(5)]);
  for (const input of inputs) await expectRejection(input.get(), 'CLOSED');
});

test('past queueLimit a request is refused, until one has left the queue', async () => {
  const { run, releaseAll } = stalled({ maxBatch: 1, queueLimit: 2 });
  const controller = new AbortController();
  const sent = [run(0), run(1)];
  await turns();
  const [waiting, aborted] = [run(2), run(9, { signal: controller.signal })];
  await expectRejection(run(9), 'QUEUE_FULL', /2 are waiting, which is its queueLimit/);
  controller.abort();
  await expectRejection(aborted, 'ABORTED');
  const last = run(3);
  releaseAll();
  expect(await Promise.all([...sent, waiting, last])).toEqual(range(4).map(answerTo));
});

describe('closing', () => {
  test('the batcher refuses new requests, and waits until the others are answered', async () => {
    const { batcher, run, releaseAll } = stalled({ maxBatch: 2 });
    const answers = [];
    for (const id of range(7)) run(id).then((answer) => answers.push(answer));
    const closing = batcher[Symbol.asyncDispose]();
    await expectRejection(run(9), 'CLOSED', /Cannot use the batcher: it is closed/);
    expect(await isPending(closing)).toBe(true);
    releaseAll();
    await Promise.all([closing, batcher.close()]);
    expect(answers.sort((a, b) => a[0] - b[0])).toEqual(range(7).map(answerTo));
  });

  test('the scheduler answers the batches in flight, and rejects the queue', async () => {
    const [scheduler, latch] = [newScheduler(), newLatch()];
    const callback = (batch, scope) => {
      scope.on(device).launch(hold, one, latch.address, null);
      return addHundred(batch, scope);
    };
    const batcher = scheduler.batcher({ input: PAIR, maxBatch: 1 }, callback);
    const [a, b, waiting] = range(3).map((id) => batcher.run(pair(id)));
    await turns();
    const closing = scheduler.close();
    await expectRejection(
      waiting,
      'CLOSED',
      /scheduler was closed while this request waited.*close\(\) first/,
    );
    await expectRejection(batcher.run(pair(9)), 'CLOSED', /The scheduler is closed/);
    expectThrow(() => scheduler.batcher({ input: PAIR, maxBatch: 1 }, callback), 'CLOSED');
    latch.open();
    expect(await Promise.all([a, b, closing, batcher.close()])).toEqual([
      ...range(2).map(answerTo),
      undefined,
      undefined,
    ]);
  });

  test('the scheduler does not wait for an async callback, whose batch then fails', async () => {
    const { scheduler, run, releaseAll } = stalled({ maxBatch: 2 });
    const result = run(1);
    await turns();
    await scheduler.close();
    releaseAll();
    await expectRejection(result, 'CLOSED');
  });
});

test('a recording refuses a request and a close, and the batcher goes on', async () => {
  const { scheduler, batcher, run, batches } = watched({ maxBatch: 2 });
  let closing: Promise<unknown>;
  const recording = scheduler.record(() => {
    closing = expectRejection(batcher.close(), 'UNSUPPORTED', /the close\(\) of a batcher/);
    run(1);
  });
  await Promise.all([expectRejection(recording, 'UNSUPPORTED', /a batcher's request/), closing]);
  expect([await run(2), batches]).toEqual([answerTo(2), [[2]]]);
});

describe('in a process', () => {
  const SET_UP = `
    const [add, scheduler] = [await compileAdd(), new Scheduler()];
    const batcherOf = (options, isWild) =>
      scheduler.batcher({ input: { dtype: 'int32', shape: [] }, maxBatch: 2, ...options }, (batch, scope) => {
        const [gpu, turn] = [scope.on(ExecPlace.device(0)), scope.token()];
        if (isWild) gpu.launch(add, one, null, 1, turn.write());
        gpu.launch(add, one, batch.readWrite(), 1, turn.write());
        return batch;
      });`;

  test('a waiting request keeps it alive, and an idle batcher does not', async () => {
    const printed = await runProgram(`${SET_UP}
      const controller = new AbortController();
      batcherOf({ maxDelayMs: 3_600_000 }).run(Int32Array.of(1), { signal: controller.signal }).catch(({ code }) => print(code));
      setImmediate(() => controller.abort());
      batcherOf({ maxDelayMs: 100 }).run(Int32Array.of(1)).then(([sum]) => print(sum));`);
    expect(printed).toEqual(['ABORTED', 2]);
  });

  test('a fault rejects every request, even one that has a delay to wait for', async () => {
    const printed = await runProgram(`${SET_UP}
      const batcher = batcherOf({ maxDelayMs: 3_600_000 }, true);
      print(await Promise.all(Array.from({ length: 7 }, () => batcher.run(Int32Array.of(1)).catch(({ code }) => code))));
      await batcher.close();
      await scheduler.close();`);
    expect(printed).toEqual([Array(7).fill('DEVICE_FAULT')]);
  });
});
