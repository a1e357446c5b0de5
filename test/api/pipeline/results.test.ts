import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import {
  compileAdd,
  compileHold,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  MIB,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
  until,
} from '../../support/fixtures.js';
import { collect, countingSource, range } from '../../support/pipelines.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);

/** Uploads that many words of `value`, and adds 100 to the first. */
function plus100(value, scope, words = 1) {
  const x = scope.data(new Int32Array(words).fill(value));
  scope.on(device).launch(add, one, x.readWrite(), 100);
  return x;
}

describe('what a callback returns', () => {
  const resultOf = async (callback) => (await collect(newScheduler().pipeline([7], callback)))[0];

  test.each([1, MIB / 4])('data of %i words gives its contents', async (words) => {
    const result = await resultOf((value, scope) => plus100(value, scope, words));
    expect(result).toBeInstanceOf(Int32Array);
    expect([result.length, result[0], result.at(-1)]).toEqual([words, 107, words > 1 ? 7 : 107]);
  });

  test('arrays and plain objects keep their shape, with data, tasks and promises resolved', async () => {
    const into = new Int32Array(1);
    const result = await resultOf(async (value, scope, { index }) => {
      const x = plus100(value, scope);
      return {
        index,
        pair: [x, 'text', null],
        nested: { later: Promise.resolve(plus100(1, scope)) },
        doubled: scope.on(host).run([x.read()], ([words]) => 2 * words[0]),
        reused: x.get({ into }),
      };
    });
    expect(result).toEqual({
      index: 0,
      pair: [Int32Array.of(107), 'text', null],
      nested: { later: Int32Array.of(101) },
      doubled: 214,
      reused: Int32Array.of(107),
    });
    expect(result.reused).toBe(into);
  });

  test('what has nothing to read back comes out as itself, cycles and all', async () => {
    const plain = { list: [1, 2], when: new Date(), self: {} };
    plain.self = plain;
    expect(await resultOf(() => plain)).toBe(plain);
    expect((await resultOf((value, scope) => ({ plain, x: plus100(value, scope) }))).plain).toBe(plain);
  });

  test("nothing gives undefined, once the item's tasks are over", async () => {
    const gate = newGate();
    const results = newScheduler().pipeline(
      [1],
      (_, scope) => void scope.on(host).run([], () => gate.opened),
    );
    const next = results.next();
    expect(await isPending(next)).toBe(true);
    gate.open();
    expect(await next).toEqual({ done: false, value: undefined });
    expect((await results.next()).done).toBe(true);
  });

  test.each([1, MIB / 4])('shared data of %i words is read before the next item writes it', async (words) => {
    const scheduler = newScheduler();
    const total = counter(scheduler, { shape: [words] });
    const totals = scheduler.pipeline([1, 2, 3, 4, 5, 6], (amount, scope) => {
      scope.on(device).launch(add, one, total.readWrite(), amount);
      return total;
    });
    expect((await collect(totals)).map(([sum]) => sum)).toEqual([1, 3, 6, 10, 15, 21]);
    expect(await read(total)).toBe(21);
  });

  test.each([
    ['an access', (x) => [x, x.read()], 'INVALID_ARGUMENT', /data, not an access to it, but got read\(\) of/],
    ['closed data', (x) => x.close() ?? x, 'CLOSED', /it is closed/],
    [
      'unwritten data',
      (_, scope) => scope.data({ dtype: 'uint8', shape: [MIB] }),
      'UNINITIALIZED_DATA',
      /never/,
    ],
  ])('%s is a bad item', async (_, output, code, message) => {
    await expectRejection(
      resultOf((value, scope) => output(plus100(value, scope, MIB / 4), scope)),
      code,
      message,
    );
  });
});

describe('order and overlap', () => {
  test('results keep the order of the source, whichever finishes first', async () => {
    const gates = range(3).map(newGate);
    const results = newScheduler().pipeline(range(3), async (index, scope) => {
      await gates[index].opened;
      return plus100(index, scope);
    });
    const first = results.next();
    gates[2].open();
    gates[1].open();
    expect(await isPending(first)).toBe(true);
    gates[0].open();
    expect([(await first).value, ...(await collect(results))].map(([word]) => word)).toEqual([100, 101, 102]);
  });

  test("later items are uploaded, computed and downloaded while the first one's kernel runs", async () => {
    const scheduler = newScheduler();
    const latch = newLatch();
    const arrived = [];
    const submit = (index, scope) => {
      const x = plus100(index, scope, MIB / 4);
      if (index === 0) scope.on(device).launch(hold, one, latch.address, x.readWrite());
      scope.on(host).run([x.read()], ([words]) => void arrived.push(words[0]));
      return x;
    };
    const results = collect(scheduler.pipeline(range(2), submit));
    await until(() => arrived.length === 1);
    expect(arrived).toEqual([101]);
    latch.open();
    expect((await results).map(([word]) => word)).toEqual([101, 101]);
    expect(scheduler.stats().copies).toBe(4);
  });

  test('a large result is downloaded before it is asked for', async () => {
    const scheduler = newScheduler();
    await using results = scheduler.pipeline(range(3), (index, scope) => plus100(index, scope, MIB / 4));
    await results.next();
    await until(() => scheduler.stats().copies === 6);
    await scheduler.wait();
    expect((await collect(results)).map(([word]) => word)).toEqual([101, 102]);
    expect(scheduler.stats().copies).toBe(6);
  });

  test("an item's scope is closed by the time that its result comes", async () => {
    const kept = [];
    const results = newScheduler().pipeline(range(6), (index, scope) => {
      kept.push({ scope, x: plus100(index, scope, MIB / 4) });
      return [index, kept[index].x];
    });
    for await (const [index] of results) {
      expectThrow(() => kept[index].scope.token(), 'CLOSED', /scope is closed/);
      await expectRejection(kept[index].x.get(), 'CLOSED');
    }
    expect(kept.length).toBe(6);
  });

  test('its priority is that of its tasks', async () => {
    const scheduler = newScheduler({ hostConcurrency: 1 });
    const gate = newGate();
    const order = [];
    scheduler.on(host).run([], () => gate.opened);
    const run = (priority) =>
      collect(
        scheduler.pipeline([0], (_, scope) => scope.on(host).run([], () => order.push(priority)), {
          priority,
        }),
      );
    const all = Promise.all([run(0), run(1)]);
    expect(await isPending(all)).toBe(true);
    gate.open();
    await all;
    expect(order).toEqual([1, 0]);
  });
});

describe('backpressure', () => {
  test.each([1, 3])('a slow consumer stops the drawing %i items ahead', async (depth) => {
    const source = countingSource();
    await using results = newScheduler().pipeline(source, (index, scope) => plus100(index, scope), { depth });
    await isPending(newGate().opened);
    expect(source.drawn).toBe(0);
    for (const taken of [1, 2, 3]) {
      await results.next();
      await until(() => source.drawn >= taken + depth);
      await isPending(newGate().opened);
      expect(source.drawn).toBe(taken + depth);
    }
  });

  test('a slow source holds back no finished result', async () => {
    const seen = range(3).map(newGate);
    async function* lockstep() {
      for (const index of range(3)) {
        yield index;
        await seen[index].opened;
      }
    }
    const words = [];
    for await (const [word] of newScheduler().pipeline(lockstep(), (index, scope) => plus100(index, scope))) {
      words.push(word);
      seen[word - 100].open();
    }
    expect(words).toEqual([100, 101, 102]);
  });

  test('an endless pipeline that waits for nothing still lets timers in', async () => {
    let hasFired = false;
    setTimeout(() => {
      hasFired = true;
    });
    let count = 0;
    for await (const _ of newScheduler().pipeline(countingSource(), (index) => index)) {
      if (hasFired || ++count === 1e7) break;
    }
    expect(hasFired).toBe(true);
  });

  test('memory follows the depth, and not the number of items', async () => {
    const scheduler = newScheduler();
    const submit = (index, scope) => plus100(index, scope, MIB / 4);
    let earliest: WeakRef<object> | undefined;
    let count = 0;
    for await (const words of scheduler.pipeline(range(100), submit, { depth: 3 })) {
      earliest ??= new WeakRef(words);
      expect(words[0]).toBe(100 + count++);
      if (count < 100) continue;
      gc();
      expect(earliest.deref()).toBeUndefined();
    }
    expect(count).toBe(100);
    expect(scheduler.stats().peakDeviceBytes).toBeLessThanOrEqual(3 * MIB);
    // An item is staged before the close of the one that has just left has had its turn.
    expect(scheduler.stats().hostBytes).toBeLessThanOrEqual(4 * MIB);
  });

  test('items that do not fit the device together still pass', async () => {
    const scheduler = newScheduler({ memoryLimit: 2 * MIB });
    const results = scheduler.pipeline(range(12), (index, scope) => plus100(index, scope, MIB / 4), {
      depth: 6,
    });
    expect((await collect(results)).map(([word]) => word - 100)).toEqual(range(12));
  });
});
