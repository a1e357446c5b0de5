import { setImmediate } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { expect, test } from 'vitest';
import { cu, foreignContext, foreignGreenContext } from '../../support/driver.js';
import {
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
  stepped,
  untilReplayed,
} from '../../support/fixtures.js';
import { foreignStream, foreignWords, hold, neighbour, step } from '../../support/neighbour.js';

const device = ExecPlace.device(0);

test.each([
  ['streams of their own', undefined],
  ['the handle 0', 0n],
  ['the handle 1', 1n],
  ['the handle 2', 2n],
])(
  'a slow producer, a task and a consumer are ordered on %s, and the host never waits',
  async (_, special) => {
    const [buffer, result] = [foreignWords([1]), foreignWords([0])];
    const [producer, consumer, bystander] = [foreignStream(), foreignStream(), foreignStream()];
    const [green] = await split([8]);
    const scheduler = newScheduler();
    const [latch, elsewhere] = [newLatch(), newLatch()];
    // A wait for the whole device would never end.
    neighbour.hold(bystander, elsewhere);

    let [value, consumed] = [1, 0];
    for (const [from, to] of [
      [special ?? producer, consumer],
      [producer, special ?? consumer],
    ]) {
      latch.close();
      neighbour.hold(from, latch);
      neighbour.step(from, buffer.array.pointer, 0, 2);
      const x = scheduler.adopt({ ...buffer.array, stream: from });
      scheduler.on(green).launch(step, one, x.readWrite(), true, null, 3);
      const loan = await scheduler.lend(x.read(), { stream: to });
      expect(neighbour.isBusy(to)).toBe(true);
      neighbour.step(to, result.array.pointer, loan.pointer, 0);
      loan.close();
      scheduler.on(green).launch(step, one, x.readWrite(), true, null, 4);
      x.close();
      latch.open();
      await scheduler.wait();

      const lent = stepped(stepped(value, 0, 2), 0, 3);
      [value, consumed] = [stepped(lent, 0, 4), stepped(consumed, lent, 0)];
      expect([...buffer.read(), ...result.read()]).toEqual([value, consumed]);
    }
    expect(scheduler.stats().bytesCopied).toBe(0);
    expect(neighbour.isBusy(bystander)).toBe(true);
  },
);

test("the handles 0 to 2 name the primary context's streams, whichever context is current", async () => {
  const context = foreignContext();
  const scheduler = newScheduler();
  const latch = newLatch();
  neighbour.hold(1n, latch);
  cu.push(context);
  scheduler.startAfter(0n);
  expect(cu.pop()).toBe(context);
  const { done } = scheduler.on(host).run([], () => {});
  expect(await isPending(done)).toBe(true);
  latch.open();
  await done;
  cu.destroyContext(context);
});

test('startAfter holds later tasks at every place, replayed ones too', async () => {
  const [foreign, stream] = [foreignWords([1]), foreignStream()];
  const [green] = await split([8]);
  const scheduler = newScheduler();
  const [y, latch] = [counter(scheduler), newLatch()];
  const round = () => {
    for (let i = 0; i < 40; i++) scheduler.on(green).launch(step, one, y.write(), false, null, i);
  };
  await untilReplayed(scheduler, 40, round);

  neighbour.hold(stream, latch);
  neighbour.step(stream, foreign.array.pointer, 0, 2);
  scheduler.startAfter(stream);
  const { replayedTasks } = scheduler.stats();
  round();
  expect(scheduler.stats().replayedTasks).toBe(replayedTasks + 40);
  const waiting = [
    read(y),
    read(scheduler.adopt(foreign.array)),
    scheduler.on(device).launch(step, one, counter(scheduler).write(), false, null, 0).done,
    scheduler.on(host).run([], () => 'ran').done,
  ];
  expect(await isPending(Promise.race(waiting))).toBe(true);
  latch.open();
  expect(await Promise.all(waiting)).toEqual([39, stepped(1, 0, 2), undefined, 'ran']);
});

test.each(['device', 'pinned'])(
  'startAfter holds every use of %s memory that was adopted before it',
  async (type) => {
    const [words, stream] = [[1, 1, 1].map((value) => foreignWords([value], type)), foreignStream()];
    const scheduler = newScheduler();
    const [[forTask, forGet, forSet], latch] = [words.map(({ array }) => scheduler.adopt(array)), newLatch()];
    neighbour.hold(stream, latch);
    for (const { array } of words) neighbour.step(stream, array.pointer, 0, 2);
    scheduler.startAfter(stream);
    scheduler.on(device).launch(step, one, forTask.readWrite(), true, null, 3);
    forSet.set(Int32Array.of(7));
    forSet.close();
    const results = [read(forTask), read(forGet)];
    expect(await isPending(Promise.race(results))).toBe(true);
    latch.open();
    await scheduler.wait();
    expect([...(await Promise.all(results)), ...words[2].read()]).toEqual([stepped(33, 0, 3), 33, 7]);
  },
);

test.each(['open', 'closed'])(
  'finishInto does not wait for later %s loans that have tied the border to another place',
  async (state) => {
    const [target, ...streams] = [0, 1, 2, 3].map(() => foreignStream());
    const [a, b] = await split([8, 8]);
    const scheduler = newScheduler();
    const [short, long, gate] = [newLatch(), newLatch(), newGate()];
    scheduler.on(a).launch(hold, one, short.address, null);
    scheduler.on(host).run([], () => gate.opened);
    const finishing = scheduler.finishInto(target);
    const loans = [];
    for (const stream of streams) {
      const x = counter(scheduler);
      scheduler.on(b).launch(hold, one, long.address, x.readWrite());
      loans.push(await scheduler.lend(x.read(), { stream }));
      if (state === 'closed') loans.pop().close();
    }
    gate.open();
    await isPending(finishing);
    short.open();
    await finishing;
    // Only open loans take every stream that finishInto could use, so that it must be put off and planned again.
    // Closed ones leave it a stream that waits for a borrower, which delays the target but not the promise.
    if (state === 'open') neighbour.finish(target);
    long.open();
    for (const loan of loans) loan.close();
  },
);

test('finishInto resolves once held tasks are issued, and leaves the waiting to the stream', async () => {
  const [foreign, result, stream] = [foreignWords([0]), foreignWords([0]), foreignStream()];
  const places = await split([8, 8]);
  const scheduler = newScheduler();
  const [x, gate, latch, token] = [scheduler.adopt(foreign.array), newGate(), newLatch(), scheduler.token()];
  scheduler.on(host).run([token.write()], () => gate.opened);
  scheduler.on(places[0]).launch(hold, one, latch.address, x.readWrite(), token.read());
  scheduler.on(places[1]).launch(step, one, x.readWrite(), true, null, 2);
  x.close();

  const finishing = scheduler.finishInto(stream);
  expect(await isPending(finishing)).toBe(true);
  gate.open();
  await finishing;
  expect(neighbour.isBusy(stream)).toBe(true);
  neighbour.step(stream, result.array.pointer, foreign.array.pointer, 0);
  latch.open();
  neighbour.finish(stream);
  expect(result.read()).toEqual([stepped(1, 0, 2)]);
});

test('finishInto reports a failure as wait does, and a close waits for it', async () => {
  const stream = foreignStream();
  const scheduler = new Scheduler();
  scheduler.on(host).run([], () => Promise.reject(new Error('lost')));
  await expectRejection(scheduler.finishInto(stream), 'TASK_FAILED', /lost/);
  scheduler.on(device).launch(step, one, counter(scheduler).write(), false, null, 0);
  await Promise.all([scheduler.finishInto(stream), scheduler.close()]);
  await expectRejection(scheduler.finishInto(stream), 'CLOSED');
});

test.each([
  ['context', foreignContext, ExecPlace.fromContext, cu.destroyContext],
  ['green context', () => foreignGreenContext(8), ExecPlace.fromGreenContext, cu.destroyGreen],
])('a foreign %s, stream and pointer outlive our use and a collection', async (_, make, borrow, destroy) => {
  const handle = make(0);
  const words = Int32Array.of(1);
  const use = async () => {
    const place = borrow(handle);
    const [pointer, stream] = place.activate(() => [cu.allocate(4), cu.createStream(1)]);
    place.activate(() => cu.setAsync(pointer, 1, 1, stream));
    const scheduler = new Scheduler();
    const x = scheduler.adopt({ pointer, dtype: 'int32', shape: [1], stream });
    scheduler.on(place).launch(step, one, x.readWrite(), true, null, 2);
    await scheduler.finishInto(stream);
    await scheduler.close();
    await place.release();
    return [place.context, pointer, stream];
  };
  const [context, pointer, stream] = await use();
  gc();
  await setImmediate();

  // Each of these throws if what it names is gone.
  cu.push(context);
  cu.synchronize(stream);
  cu.download(words, pointer, 4);
  cu.destroyStream(stream);
  cu.free(pointer);
  cu.pop();
  destroy(handle);
  expect(words[0]).toBe(stepped(1, 0, 2));
});

test('bad streams are refused', async () => {
  const scheduler = newScheduler();
  expectThrow(() => scheduler.startAfter(0), 'INVALID_ARGUMENT', /CUstream must be a 64-bit value/);
  expectThrow(() => scheduler.startAfter(0x10n), 'INVALID_ARGUMENT', /nothing is mapped/);
  expectThrow(() => scheduler.startAfter(0n, { device: 9 }), 'NO_DEVICE');
  await expectRejection(scheduler.finishInto(0n, { place: device }), 'INVALID_ARGUMENT', /no option/);
  await expectRejection(
    scheduler.record(() => scheduler.startAfter(0n)),
    'UNSUPPORTED',
    /startAfter/,
  );
});
