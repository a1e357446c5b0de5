import { DataPlace, ExecPlace } from 'execplace/places';
import { describe, expect, test } from 'vitest';
import { cu } from '../support/driver.js';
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
  smsOf,
  split,
} from '../support/fixtures.js';

const device = ExecPlace.device(0);
const { minimum, step } = device.splitLimits;
const add = await compileAdd();
const hold = await compileHold();

async function expectDisjoint(places, total) {
  const all = new Set();
  for (const place of places) {
    const sms = await smsOf(place);
    expect(sms.size).toBe(place.smCount);
    for (const sm of sms) all.add(sm);
  }
  expect(places.reduce((sum, place) => sum + place.smCount, 0)).toBe(total);
  expect(all.size).toBe(total);
}

describe('split', () => {
  test("each partition's kernels stay on its own SMs, by %smid", async () => {
    const places = await split([8, 24, 'rest']);
    expect(places.map((place) => place.smCount)).toEqual([8, 24, device.smCount - 32]);
    await expectDisjoint(places, device.smCount);
  });

  test("nested partitions stay within their parent's SMs", async () => {
    const [small, large] = await split([16, 'rest']);
    const nested = [...(await split([8, 8], small)), ...(await split(['rest', 32], large))];
    expect(nested.map((place) => place.smCount)).toEqual([8, 8, device.smCount - 48, 32]);
    await expectDisjoint(nested, device.smCount);
    expect(new Set([...(await smsOf(nested[0])), ...(await smsOf(nested[1]))])).toEqual(await smsOf(small));
  });

  test('a second split is BUSY until the first closes, unless it may overlap', async () => {
    const pending = device.split([8]);
    await expectRejection(device.split([8]), 'BUSY', /overlap/);
    const first = await pending;
    const second = await device.split([16], { overlap: true });
    await first.close();
    await expectRejection(device.split([8]), 'BUSY');
    await second.close();
    expect((await split([8]))[0].smCount).toBe(8);
  });

  test.each([1, 7, device.smCount / 2, device.smCount, 'rest'])(
    'a request of %s gets its true size',
    async (size) => {
      const [place] = await split([size]);
      const rounded = Math.ceil(Math.max(size, minimum) / step) * step;
      expect(place.smCount).toBe(size === 'rest' ? device.smCount : Math.min(rounded, device.smCount));
      expect((await smsOf(place)).size).toBe(place.smCount);
      expect(place).toMatchObject({ kind: 'green', device: 0, dataPlace: DataPlace.device(0) });
    },
  );

  test.each([
    [[0]],
    [[device.smCount + 1]],
    [[device.smCount, 'rest']],
    [[device.smCount - 8, 16]],
    [['rest', 'rest']],
    [[1.5]],
    [['16']],
    [[]],
    [16],
  ])('%j is refused with the limits, and leaves the device free', async (sizes) => {
    await expectRejection(
      device.split(sizes),
      'INVALID_ARGUMENT',
      `Cannot split device 0 into .*${device.smCount} SMs.*steps of ${step}`,
    );
    await split([8]);
  });
});

describe('close', () => {
  test('refuses new tasks, drains held and running ones, and the data survives', async () => {
    const scheduler = newScheduler();
    const partition = await device.split([16, 'rest']);
    const inner = await partition.places[1].split([8]);
    const [gate, latch, x] = [newGate(), newLatch(), counter(scheduler)];
    const executor = scheduler.on(partition.places[0]);
    scheduler.on(host).run([x.readWrite()], () => gate.opened);
    executor.launch(add, one, x.readWrite(), 5);
    scheduler.on(inner.places[0]).launch(hold, one, latch.address, x.readWrite());

    const closed = partition.close();
    expectThrow(() => executor.launch(add, one, x.readWrite(), 1), 'CLOSED', /partition was closed/);
    expectThrow(() => inner.places[0].pickStream(), 'CLOSED');
    expectThrow(() => scheduler.on(partition.places[1]), 'CLOSED');
    gate.open();
    expect(await isPending(closed)).toBe(true);
    latch.open();
    await closed;
    await partition.close();
    expect(await read(x)).toBe(6);
  });

  test('one scheduler outlives many partitions', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    for (let round = 0; round < 20; round++) {
      const partition = await device.split([8, 'rest']);
      for (const place of partition.places) scheduler.on(place).launch(add, one, x.readWrite(), 1);
      await partition[Symbol.asyncDispose]();
    }
    expect(await read(x)).toBe(40);
  });

  test('also closes a nested split that is still under way', async () => {
    const partition = await device.split([32]);
    const inner = partition.places[0].split([8]);
    await partition.close();
    const [place] = (await inner).places;
    expectThrow(() => place.pickStream(), 'CLOSED');
    await split([8]);
  });
});

test('each place has its own pool of streams, for each priority', async () => {
  const [a, b] = await split([8, 8]);
  const pool = (place, priority) => new Set(Array.from({ length: 12 }, () => place.pickStream({ priority })));
  const pools = [pool(a, 0), pool(b, 0), pool(a, 1)];
  expect(pools.map((streams) => streams.size)).toEqual([4, 4, 4]);
  expect(new Set(pools.flatMap((streams) => [...streams])).size).toBe(12);
  expect(pool(a, -3)).toEqual(pools[0]);

  expect(cu.streamContext(b.pickStream())).toBe(b.context);
  const priorityOf = (priority) =>
    Number(
      BigInt.asIntN(
        32,
        a.activate(() => cu.streamPriority(a.pickStream({ priority }))),
      ),
    );
  expect([0, 1, 2].map(priorityOf)).toEqual([0, -1, -2]);
  expect(priorityOf(1000)).toBe(priorityOf(100));
});
