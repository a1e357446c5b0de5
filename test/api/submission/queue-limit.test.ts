import { ExecPlace } from 'execplace';
import { expect, test } from 'vitest';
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
  split,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, hold] = await Promise.all([compileAdd(), compileHold()]);

test('a full place throws QUEUE_FULL and changes nothing, while the others go on', async () => {
  const [full, free] = await split([8, 8]);
  const scheduler = newScheduler({ queueLimit: 100 });
  const [x, y, latch, gate] = [counter(scheduler), counter(scheduler), newLatch(), newGate()];
  const blank = scheduler.data({ dtype: 'int32', shape: [1] });
  const graph = await scheduler.record(() => scheduler.on(full).launch(add, one, x.readWrite(), 1));
  scheduler.on(full).launch(hold, one, latch.address, x.readWrite());
  for (let i = 1; i < 100; i++) scheduler.scope().on(full).launch(add, one, x.readWrite(), 1);
  for (let i = 0; i < 100; i++) scheduler.on(host).run([], () => gate.opened);

  const message = /it has 101 unfinished tasks and copies, and queueLimit is 100.*ready/;
  expectThrow(() => scheduler.on(full).launch(add, one, blank.write(), 1), 'QUEUE_FULL', message);
  expectThrow(() => graph.launch(), 'QUEUE_FULL', message);
  expectThrow(() => scheduler.on(host).run([], () => {}), 'QUEUE_FULL', /the host place/);
  await expectRejection(blank.get(), 'UNINITIALIZED_DATA');
  for (let i = 0; i < 1000; i++) {
    await scheduler.ready(free);
    scheduler.on(free).launch(add, one, y.readWrite(), 1);
  }
  expect(await read(y)).toBe(1000);

  const ready = scheduler.ready(full);
  expect(await isPending(ready)).toBe(true);
  latch.open();
  await ready;
  graph.launch();
  expect(await read(x)).toBe(101);
  gate.open();
});

test('cancelled tasks count for as long as they are held', () => {
  const scheduler = newScheduler({ queueLimit: 10 });
  const [gate, turn] = [newGate(), scheduler.token()];
  scheduler.on(host).run([turn.write()], () => gate.opened);
  const submit = () => scheduler.on(host, { signal: AbortSignal.abort() }).run([turn.read()], () => {});
  for (let i = 1; i < 10; i++) submit();
  expectThrow(submit, 'QUEUE_FULL');
  gate.open();
});

test('the limit is 2²⁰ unless it is set', async () => {
  const scheduler = newScheduler();
  const turn = scheduler.token();
  const graph = await scheduler.record(() => {
    for (let i = 0; i < 1024; i++)
      scheduler.on(device).launch(add, { grid: 0, block: 1 }, null, 1, turn.readWrite());
  });
  const latch = newLatch();
  scheduler.on(device).launch(hold, one, latch.address, null, turn.write());
  for (let i = 0; i < 1024; i++) graph.launch();
  expectThrow(
    () => graph.launch(),
    'QUEUE_FULL',
    /1048577 unfinished tasks and copies, and queueLimit is 1048576/,
  );
  latch.open();
});
