import { ExecPlace, Scheduler } from 'execplace';
import { expect, test } from 'vitest';
import {
  compileAdd,
  counter,
  expectRejection,
  host,
  newScheduler,
  one,
  read,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const add = await compileAdd();
const cause = new Error('no such file');
const fail = () => {
  throw cause;
};

test.each([host, device])(
  'in a diamond a branch at %s throws, and only its dependents fail',
  async (place) => {
    const scheduler = newScheduler();
    const [top, left, right, bottom, other] = Array.from({ length: 5 }, () => counter(scheduler));
    scheduler.on(device).launch(add, one, top.readWrite(), 1);
    const branch = scheduler.on(place, { name: 'decode' }).run([top.read(), left.write()], fail);
    scheduler.on(host).run([top.read(), right.write()], ([from, to]) => to.set(from));
    const join = scheduler
      .on(host, { name: 'join' })
      .run([left.read(), right.read(), bottom.write()], () => {});
    const last = scheduler.on(device).launch(add, one, bottom.readWrite(), 1);
    scheduler.on(device).launch(add, one, other.readWrite(), 9);

    const errors = await Promise.all([
      expectRejection(branch.done, 'TASK_FAILED', /^Task #2 \('decode'\) failed: no such file$/),
      expectRejection(join.done, 'DEPENDENCY_FAILED', /'join'.*skipped.*'decode'/),
      expectRejection(last.done, 'DEPENDENCY_FAILED', /'add'.*skipped.*'decode'/),
      expectRejection(bottom.get(), 'DEPENDENCY_FAILED', /'decode'/),
    ]);
    for (const error of errors) expect(error.cause).toBe(cause);
    expect(await Promise.all([top, right, other].map(read))).toEqual([1, 1, 9]);
  },
);

test('a write or a set ends the poison', async () => {
  const scheduler = newScheduler();
  const [x, y] = [counter(scheduler), counter(scheduler)];
  const { done } = scheduler.on(host).run([x.readWrite(), y.readWrite()], async () => fail());
  x.set(Int32Array.of(3));
  scheduler.on(host).run([y.write()], ([values]) => values.fill(4));
  await expectRejection(done, 'TASK_FAILED');
  expect([await read(x), await read(y)]).toEqual([3, 4]);
});

test('keepOnSkip survives a task that never started, but not one that did', async () => {
  const scheduler = newScheduler();
  const [broken, shared] = [counter(scheduler), counter(scheduler, { keepOnSkip: true })];
  const turn = scheduler.token({ keepOnSkip: true });
  const blank = scheduler.data({ dtype: 'int32', shape: [1], keepOnSkip: true });
  scheduler.on(host).run([broken.write()], fail);
  scheduler.on(host).run([broken.read(), shared.readWrite(), turn.readWrite(), blank.write()], () => {});
  scheduler.on(device).launch(add, one, shared.readWrite(), 1, turn.readWrite());
  expect(await read(shared)).toBe(1);
  await expectRejection(blank.get(), 'DEPENDENCY_FAILED');
  scheduler.on(host).run([shared.readWrite()], fail);
  await expectRejection(shared.get(), 'DEPENDENCY_FAILED');
});

test('a failure that reached nobody rejects the next wait or close, once', async () => {
  const scheduler = new Scheduler();
  const before = scheduler.wait();
  scheduler.on(host).run([], fail);
  await before;
  expect((await expectRejection(scheduler.wait(), 'TASK_FAILED')).cause).toBe(cause);
  await scheduler.wait();

  for (const name of ['first', 'second']) scheduler.on(host, { name }).run([], fail);
  await expectRejection(scheduler.close(), 'TASK_FAILED', /'first'.*\n1 more failed:\n.*'second'/);
  await scheduler.close();
});

test('a long chain of dependents fails without recursion', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  scheduler.on(host).run([x.write()], fail);
  for (let i = 0; i < 50_000; i++) scheduler.on(device).launch(add, one, x.readWrite(), 1);
  await expectRejection(x.get(), 'DEPENDENCY_FAILED');
});

test.each([undefined, 'text', Object.create(null)])('a body may throw anything', async (value) => {
  const scheduler = newScheduler();
  for (const place of [host, device]) {
    const { done } = scheduler.on(place).run([], () => {
      throw value;
    });
    expect(await expectRejection(done, 'TASK_FAILED', /it threw/)).toHaveProperty('cause', value);
  }
});
