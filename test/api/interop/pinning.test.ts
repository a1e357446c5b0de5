// A borrower that pins the host memory of a loan, as a library does to speed up its own copies.
import { DataPlace, ExecPlace, memoryTypeOf, Scheduler } from 'execplace';
import koffi from 'koffi';
import { describe, expect, test } from 'vitest';
import { addon } from '../../../native/binding.js';
import { callsDuring, cu, isSimulated, simulator } from '../../support/driver.js';
import { compileAdd, MIB, one } from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const atHost = DataPlace.host();
const add = await compileAdd();
const WORDS = 4096;

const pin = (address, bytes) => device.activate(() => cu.register(address, bytes, 3));
const unpin = (address) => device.activate(() => cu.unregister(address));
const ramp = (length, from = 0) => Int32Array.from({ length }, (_, index) => from + index);

/** Pins part of the data under a loan, and gives the pinned address. */
async function borrowAndPin(scheduler, data, offset, bytes) {
  const loan = await scheduler.lend(data.read(atHost));
  const address = loan.pointer + BigInt(offset);
  pin(address, bytes);
  loan.close();
  return address;
}

/** Uploads the data, downloads it, and has a kernel use all of it in place. That adds 3 to each word. */
async function useEverywhere(scheduler, data) {
  for (const at of [undefined, atHost])
    scheduler.on(device).parallelFor(data.shape, { x: data.readWrite(at) }, `x[i] += ${at ? 2 : 1};`);
  return data.get();
}

describe.each([
  ['all of a loan at the start of its slab', 0, 0, 4 * WORDS],
  ['all of a loan between other data', 1, 0, 4 * WORDS],
  ['the start of a loan', 1, 0, 4096],
  ['the end of a loan', 1, 4 * WORDS - 4096, 4096],
  ['one word within a loan', 1, 5004, 4],
])('a borrower pins %s', (_, lent, offset, bytes) => {
  test('and tasks on any data run, also once it has unpinned that', async () => {
    const scheduler = new Scheduler();
    const all = [0, 1, 2].map(() => scheduler.data(ramp(WORDS)));
    const address = await borrowAndPin(scheduler, all[lent], offset, bytes);
    for (const data of all) expect(await useEverywhere(scheduler, data)).toEqual(ramp(WORDS, 3));
    unpin(address);
    for (const data of all) expect(await useEverywhere(scheduler, data)).toEqual(ramp(WORDS, 6));
    await scheduler.close();
    expect(memoryTypeOf(address)).toBe('non-cuda');
  });
});

test('tasks run while the loans are open, with several ranges of a large block pinned', async () => {
  const before = isSimulated && simulator.live('pinnedRanges');
  const scheduler = new Scheduler();
  const [x, y] = [scheduler.data(ramp(MIB)), scheduler.data({ dtype: 'int32', shape: [MIB] })];
  const loan = await scheduler.lend(x.read(atHost));
  const addresses = [8, MIB + 12, 3 * MIB].map((offset) => loan.pointer + BigInt(offset));
  for (const address of addresses) pin(address, 8);
  await scheduler.on(device).run([x.read(), y.write()], ([from, to], { stream }) => {
    cu.copyAsync(to.pointer, from.pointer, from.byteLength, stream);
  }).done;
  expect((await y.get()).every((word, index) => word === index)).toBe(true);
  addresses.forEach(unpin);
  loan.close();
  await scheduler.close();
  if (isSimulated) expect(simulator.live('pinnedRanges')).toBe(before);
});

test("other data stays in one pinned range, so that a body's own copy of it works", async () => {
  const scheduler = new Scheduler();
  const [x, lent] = [scheduler.data(ramp(3 * WORDS)), scheduler.data(ramp(WORDS))];
  const y = scheduler.data({ dtype: 'int32', shape: x.shape });
  const address = await borrowAndPin(scheduler, lent, 0, 4 * WORDS);
  scheduler.on(device).run([x.read(atHost), y.write()], ([from, to], { stream }) => {
    cu.copyAsync(to.pointer, from.pointer, from.byteLength, stream);
  });
  expect(await y.get()).toEqual(ramp(3 * WORDS));
  unpin(address);
  await scheduler.close();
});

test('adopted memory that is partly pinned is copied', async () => {
  const scheduler = new Scheduler();
  const pointer = koffi.address(koffi.alloc('int32_t', WORDS));
  new Int32Array(koffi.view(pointer, 4 * WORDS)).set(ramp(WORDS));
  pin(pointer + 5004n, 8);
  const x = scheduler.adopt({ pointer, dtype: 'int32', shape: [WORDS] });
  scheduler.on(device).parallelFor(x.shape, { x: x.readWrite() }, 'x[i] += 1;');
  await scheduler.close();
  unpin(pointer + 5004n);
  expect(new Int32Array(koffi.view(pointer, 4 * WORDS))).toEqual(ramp(WORDS, 1));
});

test('a borrower that finds the memory pinned, and unpins it all the same, does no harm', async () => {
  const scheduler = new Scheduler();
  const x = scheduler.data(ramp(WORDS));
  await useEverywhere(scheduler, x);
  const loan = await scheduler.lend(x.read(atHost));
  expect(() => pin(loan.pointer, 4 * WORDS)).toThrow('712');
  unpin(loan.pointer);
  loan.close();
  expect(await useEverywhere(scheduler, x)).toEqual(ramp(WORDS, 6));
  await scheduler.close();
});

test.each([true, false])(
  'a range that outlives its slab stays pinned, and keeps its addresses from other data (used by a GPU: %s)',
  async (isUsed) => {
    const scheduler = new Scheduler();
    const [other, lent] = [scheduler.data(ramp(WORDS)), scheduler.data(ramp(WORDS))];
    const address = await borrowAndPin(scheduler, lent, 0, 4 * WORDS);
    if (isUsed) await useEverywhere(scheduler, other);
    await scheduler.close();
    expect(memoryTypeOf(address)).toBe('pinned');
    expect(addon.isMapped(Number(address), 4 * WORDS)).toBe(true);
    unpin(address);
  },
);

test.skipIf(!isSimulated)('with no borrower, a slab is registered once and unregistered once', async () => {
  const calls = await callsDuring(['cuMemHostRegister', 'cuMemHostUnregister'], async () => {
    const scheduler = new Scheduler();
    for (let i = 0; i < 5; i++)
      scheduler.on(device).launch(add, one, scheduler.data(ramp(WORDS)).readWrite(), 1);
    await scheduler.close();
  });
  expect(calls).toEqual([1, 1]);
});
