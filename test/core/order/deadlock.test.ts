import { setImmediate } from 'node:timers/promises';
import { ExecPlace } from 'execplace';
import { expect, test } from 'vitest';
import {
  compileAdd,
  counter,
  expectRejection,
  host,
  newGate,
  newScheduler,
  one,
  read,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const add = await compileAdd();

test.each([
  ['a get of its own output', ({ x }) => x.get()],
  [
    'a task that it has submitted behind itself',
    ({ scope, x }) => scope.on(device).launch(add, one, x.readWrite(), 1).done,
  ],
  ['a task far behind it', ({ last }) => last.done],
  ['itself', ({ self }) => self.done],
  ['a loan of its output', ({ scheduler, x }) => scheduler.lend(x.read())],
  ["the scheduler's wait", ({ scheduler }) => scheduler.wait()],
  ["the scheduler's close", ({ scheduler }) => scheduler.close()],
  ['finishInto', ({ scheduler }) => scheduler.finishInto(0n)],
  ["its scope's close", ({ scope }) => scope.close()],
  ['a scope that is behind it', ({ other }) => other.wait()],
])('a host task that awaits %s gets an error, and all else goes on', async (_, ask) => {
  const scheduler = newScheduler();
  const [scope, other] = [scheduler.scope(), scheduler.scope()];
  const [x, y] = [counter(scope), counter(scheduler)];
  const self = scope.on(host, { name: 'impatient' }).run([x.readWrite()], async () => {
    await setImmediate();
    await expectRejection(
      ask({ scheduler, scope, other, x, self, last }),
      'DEADLOCK',
      /^Task #1 \('impatient'\) cannot await .* would wait for it/,
    );
  });
  scheduler.on(device).run([x.read(), y.readWrite()], () => {});
  const last = other.on(device).launch(add, one, y.readWrite(), 2);
  await Promise.all([self.done, last.done]);
  expect([await read(y), await read(counter(scope))]).toEqual([2, 0]);
});

test('two host tasks that await work behind each other do not hang', async () => {
  const scheduler = newScheduler();
  const [x, y] = [counter(scheduler), counter(scheduler)];
  const tasks = [
    [x, y],
    [y, x],
  ].map(
    ([own, theirs]) =>
      scheduler.on(host).run([own.readWrite()], () => read(theirs).catch(({ code }) => code)).done,
  );
  expect(await Promise.all(tasks)).toEqual([0, 'DEADLOCK']);
});

test('a host task may await all else, even a host task that needs its only slot', async () => {
  const [scheduler, other] = [newScheduler({ hostConcurrency: 1 }), newScheduler()];
  const [input, output] = [counter(scheduler, { fill: 3 }), counter(scheduler)];
  const outer = scheduler.on(host).run([input.read(), output.write()], async () => {
    const scope = scheduler.scope();
    const x = counter(scope);
    scope.on(host).run([x.write()], ([values]) => void values.fill(4));
    scope.on(device).launch(add, one, x.readWrite(), 1);
    const values = [await read(input), await read(x)];
    await Promise.all([scope.close(), other.wait(), scheduler.ready()]);
    return values;
  });
  expect(await outer.done).toEqual([3, 5]);

  let running = 0;
  const count = async () => setImmediate(++running).finally(() => running--);
  expect(await Promise.all([1, 2].map(() => scheduler.on(host).run([], count).done))).toEqual([1, 1]);
});

test('what a host task has left to run after its end may await anything', async () => {
  const scheduler = newScheduler();
  const [x, gate] = [counter(scheduler), newGate()];
  scheduler.on(host).run([], () => gate.opened);
  const { later } = await scheduler.on(host).run([x.write()], ([values]) => {
    values[0] = 6;
    return { later: setImmediate().then(() => read(x)) };
  }).done;
  expect(await later).toBe(6);
  gate.open();
});
