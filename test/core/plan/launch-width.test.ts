import { expect, onTestFinished, test, vi } from 'vitest';
import { addon } from '../../../native/binding.js';
import { KernelTime, widthFor } from '../../../src/core/plan/launch-width.js';
import { callsDuring, isSimulated } from '../../support/driver.js';
import { counter, isPending, newLatch, newScheduler, one, read } from '../../support/fixtures.js';
import { add, device, hold } from '../../support/holds.js';
import { range } from '../../support/pipelines.js';
import { runProgram } from '../../support/program.js';

test.each([
  { micros: 0, blocks: 1, widest: 16, width: 4 },
  { micros: 30, blocks: 1, widest: 16, width: 4 },
  { micros: 50, blocks: 1, widest: 16, width: 8 },
  { micros: 100, blocks: 1, widest: 16, width: 16 },
  { micros: 1e6, blocks: 1, widest: 9, width: 9 },
  { micros: 100, blocks: 20, widest: 16, width: 6 },
  { micros: 100, blocks: 500, widest: 16, width: 4 },
])('$blocks blocks of $micros µs get $width of $widest streams', ({ micros, blocks, widest, width }) => {
  const tenant = { place: { smCount: 132 }, compute: { capacity: 4, widest } };
  expect(widthFor({ tenant, geometry: { gridX: 1, gridY: blocks, gridZ: 1 } }, micros / 1000)).toBe(width);
});

test('few launches are timed, and one long sample alone counts for nothing', () => {
  const time = new KernelTime();
  const timers = range(1024).flatMap(() => time.countLaunch() ?? []);
  const samples = [{ start: 0, end: 9 }, undefined, { start: 1, end: 8 }, { start: 5, end: 6 }];
  const times = timers.map((timer, index) => {
    timer(samples[index]);
    return time.milliseconds;
  });
  expect(times).toEqual([0, 0, 7, 1]);
});

/** An executor whose scheduler has seen that `hold` is long. The launches that find four streams busy are timed. */
async function afterLongHolds(options = {}) {
  const scheduler = newScheduler({ replay: 'off' });
  const gpu = scheduler.on(device, options);
  const latches = [newLatch(), newLatch()];
  const rounds = latches.map(({ address }) => range(4).map(() => gpu.launch(hold, one, address, null).done));
  for (const [index, latch] of latches.entries()) {
    const round = Promise.all(rounds[index]);
    expect(await isPending(round)).toBe(true);
    latch.open();
    await round;
  }
  const open = latches[0].address;
  return { scheduler, gpu, open };
}

test.each([
  ['a long kernel of one block', 16, {}, 1],
  ['a long kernel that fills the device', 4, {}, device.smCount],
  ['a preemptible kernel', 4, { preemptible: true }, 1],
])('%s runs on %d streams', async (_, streams, options, grid) => {
  const { gpu, open } = await afterLongHolds(options);
  const latch = newLatch();
  const launch = (address) => gpu.launch(hold, { grid, block: 1 }, address, null).done;
  range(streams - 1).map(() => launch(latch.address));
  await launch(open);
  launch(latch.address);
  expect(await isPending(launch(open))).toBe(true);
  latch.open();
});

test.each([
  ['2', 4],
  ['8', 4],
  ['16', 9],
])('with %s queues, even the only tenant keeps to %d streams', async (queues, streams) => {
  const printed = await runProgram(
    `const gpu = new Scheduler().on(ExecPlace.device(0));
    await gpu.run([], () => {}).done;
    print([gpu.tenant.compute.isAlone, gpu.tenant.compute.widest]);`,
    { CUDA_DEVICE_MAX_CONNECTIONS: queues },
  );
  expect(printed).toEqual([[true, streams]]);
});

test.each([
  ['independent launches', () => null],
  ['chains', (cell) => cell.readWrite()],
])('%s leave the further streams as soon as the share has shrunk', async (_, argumentFor) => {
  const { scheduler, gpu } = await afterLongHolds();
  const [cells, latch] = [range(16).map(() => counter(scheduler)), newLatch()];
  const enqueue = vi.spyOn(addon, 'enqueue');
  onTestFinished(() => enqueue.mockRestore());
  const streamsOfRound = () => {
    enqueue.mockClear();
    for (const cell of cells) gpu.launch(hold, one, latch.address, argumentFor(cell));
    scheduler.stats();
    return new Set(enqueue.mock.calls.map(([, timeline]) => timeline)).size;
  };
  for (const cell of cells) gpu.launch(add, one, cell.readWrite(), 0);
  await scheduler.wait();
  expect(streamsOfRound()).toBe(16);
  await Promise.all(
    range(3).map(
      () =>
        newScheduler()
          .on(device)
          .run([], () => {}).done,
    ),
  );
  expect(streamsOfRound()).toBe(4);
  latch.open();
});

test('bodies stay on the first four streams, even after kernels on the others', async () => {
  const { scheduler, gpu, open } = await afterLongHolds();
  const streamsAfter = (cells) =>
    Promise.all(cells.map((cell) => gpu.run([cell.readWrite()], (_, { stream }) => stream).done));
  const cells = range(16).map(() => counter(scheduler));
  const usual = new Set(await streamsAfter(cells));
  await scheduler.wait();
  for (const cell of cells) gpu.launch(hold, one, open, cell.readWrite());
  expect(usual.size).toBe(4);
  expect(new Set(await streamsAfter(cells))).toEqual(usual);
  expect(await Promise.all(cells.map(read))).toEqual(cells.map(() => 1));
});

test('a chain stays on a further stream, even if its next kernel fills the device', async () => {
  const { scheduler, gpu, open } = await afterLongHolds();
  const cells = range(16).map(() => counter(scheduler));
  for (const cell of cells) gpu.launch(add, one, cell.readWrite(), 0);
  await scheduler.wait();
  const before = scheduler.stats().streamWaits;
  for (const cell of cells) gpu.launch(hold, one, open, cell.readWrite());
  for (const cell of cells) gpu.launch(add, { grid: device.smCount, block: 1 }, cell.readWrite(), 0);
  await scheduler.wait();
  expect(scheduler.stats().streamWaits).toBe(before);
  expect(await Promise.all(cells.map(read))).toEqual(cells.map(() => 1));
});

test.skipIf(!isSimulated)('launches that leave a stream idle are never timed', async () => {
  const scheduler = newScheduler({ replay: 'off' });
  const cells = range(3).map(() => counter(scheduler));
  const chains = () => {
    for (let i = 0; i < 60; i++) scheduler.on(device).launch(add, one, cells[i % 3].readWrite(), 1);
    return scheduler.wait();
  };
  expect(await callsDuring(['cuEventElapsedTime'], chains)).toEqual([0]);
});
