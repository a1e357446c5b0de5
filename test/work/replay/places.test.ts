// Replay must keep each task on its SMs, and make none wait for work that is not its own.
import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { setUp } from '../../support/cells.js';
import {
  compileHold,
  compileMarkSm,
  compileStep,
  counter,
  isPending,
  newLatch,
  newScheduler,
  one,
  read,
  replayedBy,
  smsOf,
  split,
  untilReplayed,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const [step, hold, markSm] = await Promise.all([compileStep(), compileHold(), compileMarkSm()]);

function openLatch() {
  const latch = newLatch();
  latch.open();
  return latch;
}

describe('a graph ends as one unit, so', () => {
  /** Learns a round of two chains, then holds the first and sees the second end. */
  async function expectIndependence(scheduler, slow, quick) {
    const [x, y] = [counter(scheduler), counter(scheduler)];
    const [open, shut] = [openLatch(), newLatch()];
    const round = (latch) =>
      Array.from({ length: 10 }, () => [
        slow.launch(hold, one, latch.address, x.readWrite()),
        quick.launch(step, one, y.readWrite(), true, null, 0),
      ]).at(-1);
    await untilReplayed(scheduler, 20, () => round(open));

    const tasks = [];
    expect(await replayedBy(scheduler, () => tasks.push(...round(shut)))).toBe(20);
    await tasks[1].done;
    expect(await isPending(tasks[0].done)).toBe(true);
    shut.open();
  }

  test('it does not join priorities', async () => {
    const scheduler = newScheduler();
    await expectIndependence(scheduler, scheduler.on(device), scheduler.on(device, { priority: 1 }));
  });

  test('it does not join unconnected tasks of different places', async () => {
    const [small, large] = await split([16, 'rest']);
    const scheduler = newScheduler();
    await expectIndependence(scheduler, scheduler.on(large), scheduler.on(small));
  });

  test('an urgent task does not wait for the later ones that depend on it', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    const [open, shut] = [openLatch(), newLatch()];
    const chain = (priority, latch) =>
      Array.from({ length: 10 }, () =>
        scheduler.on(device, { priority }).launch(hold, one, latch.address, x.readWrite()),
      );
    await untilReplayed(scheduler, 20, () => [chain(1, open), chain(0, open)]);
    const [urgent, later] = [chain(1, open), chain(0, shut)];
    await urgent[9].done;
    expect(await isPending(later[0].done)).toBe(true);
    shut.open();
  });

  test('it is not used where one branch waits for another place, and the other need not', async () => {
    const [small, large] = await split([16, 'rest']);
    const { scheduler, words } = setUp();
    const gpu = scheduler.on(small);
    const round = () => {
      words.step(gpu, 0);
      const free = Array.from({ length: 8 }, () => words.step(gpu, 1, 0));
      words.step(gpu, 2, 0);
      words.step(gpu, 2, 3);
      return free[7];
    };
    await untilReplayed(scheduler, 11, round);

    const latch = newLatch();
    scheduler.on(large).launch(hold, one, latch.address, words.cells[3].data.readWrite());
    words.cells[3].value++;
    await new Promise(setImmediate);
    await round().done;
    latch.open();
    await words.check();
  });

  test.each([
    ['that spans two places', (small, large) => [small, large]],
    ['at one place', (small) => [small, small]],
  ])('requests that share a graph %s do not wait for each other', async (_, choose) => {
    const [first, second] = choose(...(await split([16, 'rest'])));
    const scheduler = newScheduler();
    const request = (latch) => {
      using x = counter(scheduler);
      const early = Array.from({ length: 10 }, () =>
        scheduler.on(first).launch(step, one, x.readWrite(), true, null, 1),
      );
      for (let i = 0; i < 10; i++) scheduler.on(second).launch(hold, one, latch.address, x.readWrite());
      scheduler.stats();
      return early[9];
    };
    // They overlap while it is learned, as a server's do.
    await untilReplayed(scheduler, 20, () => request(openLatch()));
    for (let round = 0; round < 30; round++) {
      const latch = newLatch();
      request(latch);
      request(latch);
      latch.open();
      await scheduler.wait();
    }

    const shut = newLatch();
    expect(await replayedBy(scheduler, () => void request(shut))).toBe(20);
    await request(openLatch()).done;
    shut.open();
  });

  test("a lone task does not wait behind its place's backlog to be part of one", async () => {
    const { scheduler, gpu, words } = setUp();
    const latch = newLatch();
    gpu.launch(hold, one, latch.address, words.cells[0].data.readWrite());
    for (let i = 0; i < 2500; i++) words.step(gpu, 0);
    scheduler.stats();
    const task = words.step(gpu, 1);
    await new Promise((resolve) => setTimeout(resolve, 5));
    await task.done;
    latch.open();
  });
});

describe('over two partitions', () => {
  test.each(['found', 'recorded'])(
    'each kernel of a %s graph stays in its own, whatever is collected',
    async (how) => {
      const places = await split([16, 'rest']);
      const scheduler = newScheduler();
      const token = scheduler.token();
      const newMarks = () => places.map(() => scheduler.data({ dtype: 'uint8', shape: [256], fill: 0 }));
      let marks = newMarks();
      const round = () => {
        for (const index of [0, 1, 0, 1, 0, 1, 0, 1]) {
          const geometry = { grid: 4 * places[index].smCount, block: 64 };
          scheduler.on(places[index]).launch(markSm, geometry, marks[index].readWrite(), token.readWrite());
        }
        gc();
      };
      if (how === 'found') {
        await untilReplayed(scheduler, 8, round);
        // Every node is patched, and only what it does then is seen.
        marks = newMarks();
        expect(await replayedBy(scheduler, round)).toBe(8);
      } else {
        const graph = await scheduler.record(round);
        gc();
        graph.launch();
      }

      await scheduler.wait();
      for (const [index, place] of places.entries()) {
        const seen = await marks[index].get();
        const own = await smsOf(place);
        const sms = [...seen.keys()].filter((sm) => seen[sm]);
        expect(sms.length).toBeGreaterThan(place.smCount / 2);
        expect(sms.filter((sm) => !own.has(sm))).toEqual([]);
      }
    },
  );

  test('a kernel in a graph may have more than 48 KiB of shared memory', async () => {
    const [small] = await split([16]);
    const { scheduler } = setUp();
    const x = counter(scheduler);
    const round = () => {
      for (let i = 0; i < 20; i++)
        scheduler.on(small).launch(step, { ...one, sharedBytes: 90_000 }, x.write(), false, null, i);
    };
    await untilReplayed(scheduler, 20, round);
    expect(await read(x)).toBe(19);
  });

  test('closing the partition waits for a graph, and the scheduler goes on in the next', async () => {
    const { scheduler, words } = setUp();
    for (let time = 0; time < 2; time++) {
      const partition = await device.split([16, 'rest']);
      const round = () =>
        Array.from({ length: 20 }, (_, i) => words.step(scheduler.on(partition.places[i % 2]), 0));
      await untilReplayed(scheduler, 20, round);
      round();
      await new Promise(process.nextTick);
      round();
      await partition.close();
    }
    await words.check();
  });
});
