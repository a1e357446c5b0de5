import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { addon } from '../../../native/binding.js';
import { cu } from '../../support/driver.js';
import {
  compileAdd,
  counter,
  expectRejection,
  first,
  host,
  isPending,
  MIB,
  newGate,
  newScheduler,
  one,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const add = await compileAdd();
const WORDS = 2 * MIB;
const large = (owner, options) => counter(owner, { shape: [WORDS], fill: 7, ...options });
const ends = (values) => [values[0], values.at(-1)];

afterEach(() => void vi.restoreAllMocks());

/** Spies on the fills of this thread and of others. The latter start only once the gate opens. */
function holdFills() {
  const [started, gate] = [newGate(), newGate()];
  const { fillHostLater } = addon;
  const elsewhere = vi.spyOn(addon, 'fillHostLater').mockImplementation((...args) => {
    started.open();
    return gate.opened.then(() => fillHostLater(...args));
  });
  return { here: vi.spyOn(addon, 'fillHost'), elsewhere, started: started.opened, open: gate.open };
}

test.each([
  ['uint8', 8 * MIB + 3, 200],
  ['int16', 4 * MIB + 1, -2],
  ['float32', 2 * MIB + 1, -1.5],
  ['float64', MIB, -Math.PI],
])('a large fill of %s runs on another thread, to the last element', async (dtype, length, fill) => {
  const x = newScheduler().data({ dtype, shape: [length], fill });
  const fills = holdFills();
  fills.open();
  const values = await x.get();
  expect([fills.here.mock.calls.length, fills.elsewhere.mock.calls.length]).toEqual([0, 1]);
  expect(values.length).toBe(length);
  expect(Buffer.from(values.buffer).equals(Buffer.from(values.slice().fill(fill).buffer))).toBe(true);
});

test.each([
  ['a host body', (scheduler, x) => scheduler.on(host).run([x.read()], ([values]) => ends(values)).done],
  ['a get of a part', (_, x) => x.get({ offset: 5 }).then(ends)],
  [
    'a host body on two tiles',
    (scheduler, x) => {
      const reads = x.tiles(2).map((tile) => tile.read());
      return scheduler.on(host).run(reads, ([low, high]) => [low[0], high.at(-1)]).done;
    },
  ],
  [
    'a kernel on managed memory',
    (scheduler, x) => {
      scheduler.on(device).launch(add, one, x.readWrite(DataPlace.managed()), 0);
      return x.get().then(ends);
    },
  ],
])('%s waits for its fill, and other work does not', async (_, use) => {
  const scheduler = newScheduler();
  const fills = holdFills();
  const using = use(scheduler, large(scheduler));
  expect(await Promise.race([fills.started, using])).toBeUndefined();
  expect(await first(counter(scheduler, { fill: 3 }))).toBe(3);
  expect(await isPending(using)).toBe(true);
  fills.open();
  expect(await using).toEqual([7, 7]);
});

test('fills of middling size share a budget for each turn', async () => {
  const scheduler = newScheduler();
  const fills = holdFills();
  fills.open();
  const all = Array.from({ length: 16 }, (_, fill) => large(scheduler, { shape: [MIB / 4], fill }));
  const results = await Promise.all(all.map((x) => x.get().then(ends)));
  expect(results).toEqual(all.map((_, fill) => [fill, fill]));
  expect([fills.here.mock.calls.length, fills.elsewhere.mock.calls.length]).toEqual([4, 12]);
});

describe('while a fill is under way', () => {
  async function setUp(scheduler = newScheduler()) {
    const [fills, controller, x] = [holdFills(), new AbortController(), large(scheduler)];
    const { done } = scheduler
      .on(host, { signal: controller.signal })
      .run([x.read()], ([values]) => ends(values));
    expect(await Promise.race([fills.started, done])).toBeUndefined();
    const abort = () => {
      controller.abort();
      return expectRejection(done, 'ABORTED');
    };
    return { scheduler, fills, x, done, abort };
  }

  test('later readers share it, and later writers follow it', async () => {
    const { scheduler, fills, x, done } = await setUp();
    const before = x.get().then(ends);
    scheduler.on(device).launch(add, one, x.readWrite(), 1);
    const after = x.get().then(ends);
    expect(await isPending(Promise.race([before, after]))).toBe(true);
    fills.open();
    expect((await Promise.all([done, before, after])).flat()).toEqual([7, 7, 7, 7, 8, 7]);
    expect(fills.elsewhere).toHaveBeenCalledOnce();
  });

  describe.each(['goes on', 'is aborted'])('and its task %s', (fate) => {
    async function setUpTask(scheduler) {
      const parts = await setUp(scheduler);
      if (fate === 'is aborted') await parts.abort();
      return parts;
    }

    test.each([
      ['set', (_, x) => x.set(new Int32Array(WORDS).fill(9))],
      ['host body', (scheduler, x) => scheduler.on(host).run([x.write()], ([values]) => void values.fill(9))],
      [
        'GPU body',
        (scheduler, x) =>
          scheduler
            .on(device)
            .run([x.write()], ([{ pointer }], { stream }) => void cu.setAsync(pointer, 9, WORDS, stream)),
      ],
    ])('it does not overwrite what a later %s writes', async (_, write) => {
      const { scheduler, fills, x } = await setUpTask();
      write(scheduler, x);
      await isPending(x.get());
      fills.open();
      await scheduler.wait();
      expect(ends(await x.get())).toEqual([9, 9]);
    });

    test('the memory of closed data goes to no other', async () => {
      const { scheduler, fills, x } = await setUpTask();
      x.close();
      await isPending(scheduler.wait());
      const other = scheduler.data(new Int32Array(WORDS).fill(9));
      fills.open();
      await scheduler.wait();
      expect(ends(await other.get())).toEqual([9, 9]);
    });

    test("the scheduler's close waits for it", async () => {
      const { scheduler, fills } = await setUpTask(new Scheduler());
      const closing = scheduler.close();
      expect(await isPending(closing)).toBe(true);
      fills.open();
      await closing;
      expect(scheduler.stats().hostBytes).toBe(0);
    });
  });
});

test('tasks that do not fit together do not evict each other while their inputs are filled', async () => {
  const scheduler = newScheduler({ hostMemoryLimit: 32 * MIB });
  const [managed, ran] = [DataPlace.managed(), vi.fn()];
  for (let i = 0; i < 3; i++) {
    const [x, y] = [
      large(scheduler, { shape: [3 * MIB] }),
      scheduler.data({ dtype: 'uint8', shape: [12 * MIB] }),
    ];
    scheduler.on(device).run([x.read(managed), y.write(managed)], ran);
    for (const data of [x, y]) data.close();
  }
  await scheduler.wait();
  expect(ran).toHaveBeenCalledTimes(3);
});

test('a fill does not keep its block from a set when host memory is short', async () => {
  const scheduler = newScheduler({ hostMemoryLimit: 12 * MIB });
  const [x, fills] = [large(scheduler), holdFills()];
  const got = x.get();
  x.close();
  await new Promise(setImmediate);
  try {
    scheduler.data(new Int32Array(WORDS));
  } finally {
    fills.open();
  }
  expect(ends(await got)).toEqual([7, 7]);
});
