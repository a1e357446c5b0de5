import { DataPlace, ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { callsDuring, isSimulated, simulator } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
  counter,
  expectRejection,
  first,
  isPending,
  MIB,
  mebibytes,
  newLatch,
  newScheduler,
  one,
  split,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);
const copiesDuring = async (action) => (await callsDuring(['cuMemcpyAsync'], action))[0];

/** Two places of one scheduler, both of which have run something. */
async function twoTenants() {
  const [small, large] = await split([16, 'rest']);
  const scheduler = newScheduler();
  const tenants = { urgent: scheduler.on(small, { priority: 1 }), bulk: scheduler.on(large) };
  for (const tenant of Object.values(tenants)) await tenant.run([], () => {}).done;
  return { scheduler, ...tenants };
}

test.each([4 * MIB - 1, 4 * MIB, 4 * MIB + 1, 21 * MIB + 3])(
  '%i bytes go up and come down whole',
  async (bytes) => {
    const { scheduler, bulk } = await twoTenants();
    const values = new Uint8Array(bytes);
    for (let i = 0; i < bytes; i++) values[i] = i % 251;
    const x = scheduler.data(values);
    bulk.run([x.readWrite()], () => {});
    expect(Buffer.compare(await x.get({ offset: 7 }), values.subarray(7))).toBe(0);
    expect(Buffer.compare(await x.get(), values)).toBe(0);
    expect(scheduler.stats()).toMatchObject({ copies: 3, bytesCopied: 3 * bytes - 7 });
  },
);

describe.skipIf(!isSimulated)('a copy of 18 MiB', () => {
  const upload = (scheduler, executor) =>
    executor.run([scheduler.data(new Uint8Array(18 * MIB)).read()], () => {}).done;

  test("is one call for the device's only user", async () => {
    const scheduler = newScheduler();
    expect(await copiesDuring(() => upload(scheduler, scheduler.on(device)))).toBe(1);
  });

  test("is five beside another scheduler's place", async () => {
    await newScheduler()
      .on(device)
      .run([], () => {}).done;
    const scheduler = newScheduler();
    expect(await copiesDuring(() => upload(scheduler, scheduler.on(device)))).toBe(5);
  });

  /** Starts a download that cannot begin until the latch opens. Gives the number of pieces that the driver has. */
  async function stalledDownload(scheduler, executor, latch, count) {
    const x = mebibytes(scheduler, count);
    executor.launch(hold, one, latch.address, x.readWrite());
    const before = simulator.calls('cuMemcpyAsync');
    const { done } = executor.run([x.read(DataPlace.host())], () => {});
    await expect.poll(() => simulator.calls('cuMemcpyAsync')).toBeGreaterThan(before);
    expect(await isPending(done)).toBe(true);
    return simulator.calls('cuMemcpyAsync') - before;
  }

  test.each([
    ['bulk', 'urgent', 2],
    ['urgent', 'bulk', 1],
  ])('behind a copy of the %s tenant, has the %s one queue %i pieces', async (earlier, later, pieces) => {
    const tenants = await twoTenants();
    const latch = newLatch();
    expect(await stalledDownload(tenants.scheduler, tenants[earlier], latch, 18)).toBe(2);
    expect(await stalledDownload(tenants.scheduler, tenants[later], latch, 18)).toBe(pieces);
    latch.open();
  });

  test('goes on beside an urgent copy that cannot begin, and at full depth after it', async () => {
    const { scheduler, urgent, bulk } = await twoTenants();
    const latch = newLatch();
    await stalledDownload(scheduler, urgent, latch, 1);
    const x = mebibytes(scheduler, 18);
    bulk.launch(add, one, x.readWrite(), 3);
    expect((await x.get())[0]).toBe(3);
    latch.open();
    await scheduler.wait();
    latch.close();
    expect(await stalledDownload(scheduler, bulk, latch, 18)).toBe(2);
    latch.open();
  });

  test.each(['cuMemcpyAsync', 'cuEventRecord'])(
    'fails when %s does in its midst, and the next is whole',
    async (call) => {
      const { scheduler, bulk } = await twoTenants();
      const values = new Int32Array(4.5 * MIB).fill(7);
      const [x, y] = [scheduler.data(values), counter(scheduler)];
      simulator.fail(call, 2, 999);
      await expectRejection(bulk.launch(add, one, x.readWrite(), 1).done, 'CUDA_ERROR', call);
      x.set(values);
      bulk.launch(add, one, x.readWrite(), 1);
      expect([await first(x), (await x.get()).lastIndexOf(7), await first(y)]).toEqual([
        8,
        values.length - 1,
        0,
      ]);
    },
  );
});
