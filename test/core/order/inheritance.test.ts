import { beforeEach, describe, expect, test } from 'vitest';
import { hasPartitions, isSimulated, simulator } from '../../support/driver.js';
import {
  counter,
  host,
  isPending,
  MIB,
  mebibytes,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
  split,
  until,
} from '../../support/fixtures.js';
import {
  add,
  device,
  expectHeld,
  held,
  hold,
  longChain,
  occupy,
  resident,
  warm,
} from '../../support/holds.js';
import { range } from '../../support/pipelines.js';
import { SHORT_SLICES, setSlicing, withoutLeastShare } from '../../support/preemption.js';

beforeEach(withoutLeastShare);

describe('an urgent task gets the held work that it depends on', () => {
  test.each([
    ['a launch', ({ urgent, x }) => urgent.launch(add, one, x.readWrite(), 0).done],
    ['a body', ({ urgent, x }) => urgent.run([x.read()], () => {}).done],
    ['a host task', ({ scheduler, x }) => scheduler.on(host, { priority: 1 }).run([x.read()], () => {}).done],
    [
      'a launch behind a host task',
      ({ scheduler, urgent, x }) => {
        scheduler.on(host).run([x.readWrite()], () => {});
        return urgent.launch(add, one, x.readWrite(), 0).done;
      },
    ],
    [
      'a launch behind an ordinary one',
      ({ scheduler, urgent, x }) => {
        scheduler.on(device).launch(add, one, x.readWrite(), 0);
        return urgent.launch(add, one, x.readWrite(), 0).done;
      },
    ],
  ])('if it is %s', async (_, submit) => {
    const tenants = await held();
    const { scheduler, bulk, x, latch } = tenants;
    bulk.launch(add, one, x.readWrite(), 1);
    bulk.run([x.readWrite()], () => {});
    await expectHeld(scheduler, bulk.launch(add, one, x.readWrite(), 2).done);
    await submit(tenants);
    latch.open();
    expect(await read(x)).toBe(3);
  });

  test('and none that follows that work in its batch', async () => {
    setSlicing({ ...SHORT_SLICES, leastShare: 0 });
    const { scheduler, bulk, urgent, x } = await held();
    const [y, token] = [counter(scheduler), scheduler.token()];
    bulk.launch(add, one, x.readWrite(), 1, token.write());
    const tasks = Array.from({ length: 200 }, () =>
      bulk.launch(add, one, y.readWrite(), 1, token.readWrite()),
    );
    await expectHeld(scheduler, tasks.at(-1).done);
    await urgent.launch(add, one, x.readWrite(), 1).done;
    expect(await isPending(tasks.at(-1).done)).toBe(true);
  });

  test('even if that work is planned later', async () => {
    const { scheduler, bulk, urgent, x } = await held();
    const [gate, token] = [newGate(), scheduler.token()];
    scheduler.on(host).run([token.write()], () => gate.opened);
    bulk.launch(add, one, x.readWrite(), 1, token.read());
    const { done } = urgent.launch(add, one, x.readWrite(), 1);
    expect(await isPending(done)).toBe(true);
    gate.open();
    await done;
  });

  test("even if that work is the scheduler's first", async () => {
    const [scheduler, other] = [newScheduler(), newScheduler()];
    const [gate, token] = [newGate(), scheduler.token()];
    await occupy(other, await warm(other, { priority: 1 }));
    scheduler.on(host).run([token.write()], () => gate.opened);
    scheduler.on(device, { preemptible: true }).run([token.readWrite()], () => {});
    const { done } = scheduler.on(host, { priority: 1 }).run([token.read()], () => {});
    expect(await isPending(done)).toBe(true);
    gate.open();
    await done;
  });

  test('even if another stream waits for that work too', async () => {
    setSlicing({ ...SHORT_SLICES, leastShare: 0 });
    const { scheduler, bulk, urgent, x } = await held();
    const [y, z] = [await resident(scheduler, urgent), await resident(scheduler, urgent)];
    const token = scheduler.token();
    bulk.launch(add, one, x.readWrite(), 1, token.write());
    longChain(bulk, y, token.read());
    await expectHeld(scheduler, bulk.launch(add, one, z.readWrite(), 1, token.read()).done);
    await scheduler.on(host, { priority: 1 }).run([token.read()], () => {}).done;
  });

  test('even if that work is a graph that waits for the queues of others', async () => {
    const scheduler = newScheduler();
    const [bulk, urgent] = [
      await warm(scheduler, { preemptible: true }),
      await warm(scheduler, { priority: 1 }),
    ];
    const other = newScheduler();
    const occupier = await warm(other, { priority: 1 });
    const rows = range(4).map(() => range(4).map(() => counter(scheduler)));
    const graphs = [];
    for (const cells of rows) {
      graphs.push(
        await scheduler.record(() => void cells.map((x) => bulk.launch(add, one, x.readWrite(), 1))),
      );
      await graphs.at(-1).launch().done;
    }
    await occupy(other, occupier);
    await expectHeld(scheduler, Promise.race(graphs.map((graph) => graph.launch().done)));
    await urgent.launch(add, one, rows[3][0].readWrite(), 1).done;
  });

  test.skipIf(!hasPartitions)('even if that work has yet to get a place', async () => {
    const places = await split([8, 8]);
    const { scheduler, urgent, x } = await held({ others: places });
    const bulk = scheduler.on(places, { preemptible: true });
    const tasks = range(40).map(() => bulk.launch(add, one, counter(scheduler).readWrite(), 1));
    bulk.launch(add, one, x.readWrite(), 1);
    await expectHeld(scheduler, tasks[0].done);
    await urgent.launch(add, one, x.readWrite(), 1).done;
  });

  test('if that work has the memory that it needs, and then none', async () => {
    const { scheduler, other, bulk, urgent, latch, x } = await held({ options: { memoryLimit: 8 * MIB } });
    const tasks = range(3).map(() => bulk.launch(add, one, mebibytes(scheduler, 2).write(), 1));
    await expectHeld(scheduler, tasks[0].done);
    const { done } = urgent.launch(add, one, mebibytes(scheduler, 5).write(), 1);
    await Promise.all(tasks.map((task) => task.done));
    // Freeing memory waits for the kernels that are running.
    latch.open();
    await done;
    await occupy(other, other.on(device, { priority: 1 }));
    expect(await isPending(bulk.launch(add, one, x.readWrite(), 1).done)).toBe(true);
  });

  test.skipIf(!hasPartitions)('if that work had its block, and it has no stream to wait on', async () => {
    const [place, slow] = await split([8, 8]);
    const { scheduler, bulk, urgent } = await held({
      place,
      others: [slow],
      options: { memoryLimit: 8 * MIB },
    });
    const [latch, token, large] = [newLatch(), scheduler.token(), mebibytes(scheduler, 5)];
    const cells = await Promise.all(range(4).map(() => resident(scheduler, urgent)));
    scheduler.on(slow).launch(hold, one, latch.address, null, token.write());
    await expectHeld(scheduler, bulk.launch(add, one, large.write(), 1).done);
    for (const cell of cells) urgent.launch(add, one, cell.readWrite(), 1, token.read());
    large.close();
    scheduler.stats();
    await urgent.launch(add, one, mebibytes(scheduler, 5).write(), 1).done;
  });
});

describe('held work does not delay', () => {
  test('an ordinary launch that comes before a wait for it', async () => {
    const { scheduler, bulk, urgent, x } = await held();
    const [ordinary, token, late] = [scheduler.on(device), scheduler.token(), scheduler.token()];
    const y = await resident(scheduler, ordinary);
    await expectHeld(scheduler, bulk.launch(add, one, x.readWrite(), 1, late.write()).done);
    ordinary.launch(add, one, y.readWrite(), 1, token.write());
    longChain(ordinary, y);
    ordinary.launch(add, one, y.readWrite(), 1, late.read());
    scheduler.stats();
    await urgent.run([token.read()], () => {}).done;
  });

  test.skipIf(!isSimulated)('ordinary launches that nothing awaits, however long its backlog', async () => {
    const { scheduler, bulk, urgent, x } = await held({ priority: 0, bulkPriority: -1 });
    const y = await resident(scheduler, urgent);
    const tasks = range(2500).map(() => bulk.launch(add, one, x.readWrite(), 1));
    await expectHeld(scheduler, tasks[0].done);
    const before = simulator.calls('cuLaunchKernel');
    urgent.launch(add, one, y.readWrite(), 1);
    await until(() => simulator.calls('cuLaunchKernel') > before);
  });
});
