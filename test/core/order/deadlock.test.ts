import { setImmediate, setTimeout } from 'node:timers/promises';
import { ExecPlace } from 'execplace';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cu, foreignContext } from '../../support/driver.js';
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

test.each(['wait', 'close'])("a cycle through another scheduler's %s is refused", async (method) => {
  const [ours, theirs] = [newScheduler(), newScheduler()];
  const [x, asked] = [counter(ours), newGate()];
  const asker = ours.on(host).run([x.readWrite()], async () => {
    await asked.opened;
    await expectRejection(theirs[method](), 'DEADLOCK', /cannot await the scheduler's/);
  });
  const reader = theirs.on(host).run([], () => {
    const reading = read(x);
    asked.open();
    return reading;
  });
  expect(await Promise.all([asker.done, reader.done])).toEqual([undefined, 0]);
});

test("a get that closes a cycle through another scheduler's wait is refused", async () => {
  const [ours, theirs] = [newScheduler(), newScheduler()];
  const [x, asked] = [counter(ours), newGate()];
  const reader = theirs.on(host).run([], () => asked.opened.then(() => expectRejection(x.get(), 'DEADLOCK')));
  const waiter = ours.on(host).run([x.readWrite()], () => {
    const waiting = theirs.wait();
    asked.open();
    return waiting;
  });
  await Promise.all([reader.done, waiter.done]);
});

describe.each([
  ["a later task's done", ({ later }) => later.done],
  ['a get', ({ x }) => x.get()],
  ["the scheduler's wait", ({ scheduler }) => scheduler.wait()],
  ["a scope's wait", ({ scope }) => scope.wait()],
])('%s that was asked for outside a host task', (_, ask) => {
  /** Runs a body that is given the promise, which waits for that body. */
  async function runWith(body) {
    const scheduler = newScheduler();
    const [scope, x] = [scheduler.scope(), counter(scheduler)];
    const { done } = scheduler.on(host).run([x.readWrite()], () => body(promise));
    const later = scope.on(device).launch(add, one, x.readWrite(), 1);
    const promise = ask({ scheduler, scope, x, later });
    const [result] = await Promise.all([done, promise]);
    expect(await read(x)).toBe(1);
    return result;
  }

  test('is refused to the task that it waits for, and resolves for others', async () => {
    await runWith((promise) => expectRejection((async () => await promise)(), 'DEADLOCK', /^Task #1 /));
  });

  test('may get a handler from that task, which goes on', async () => {
    const { handled } = await runWith((promise) => setImmediate({ handled: promise.then(() => 'resolved') }));
    expect(await handled).toBe('resolved');
  });
});

describe.each([
  [
    'a partition',
    async (scheduler, x) => {
      const partition = await device.split([8]);
      return [partition, () => scheduler.on(partition.places[0]).launch(add, one, x.readWrite(), 1)];
    },
  ],
  [
    'a borrowed context',
    async (scheduler, x) => {
      const context = foreignContext();
      onTestFinished(() => void cu.destroyContext(context));
      const place = ExecPlace.fromContext(context);
      return [{ close: () => place.release() }, () => scheduler.on(place).launch(add, one, x.readWrite(), 1)];
    },
  ],
  [
    'a kernel',
    async (scheduler, x) => {
      const kernel = await compileAdd();
      return [kernel, () => scheduler.on(device).launch(kernel, one, x.readWrite(), 1)];
    },
  ],
  [
    'a graph',
    async (scheduler, x) => {
      const graph = await scheduler.record(() => scheduler.on(device).launch(add, one, x.readWrite(), 1));
      return [graph, () => graph.launch()];
    },
  ],
  [
    "a graph's kernel",
    async (scheduler, x) => {
      const kernel = await compileAdd();
      const graph = await scheduler.record(() => scheduler.on(device).launch(kernel, one, x.readWrite(), 1));
      return [kernel, () => graph.launch()];
    },
  ],
])('the close of %s', (_, open) => {
  /** Runs a body that is given the close. A launch that the close waits for is behind the body, unless that is `aside`. */
  async function runWith(body, { aside = false } = {}) {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    const [resource, launch] = await open(scheduler, x);
    let closing: Promise<void> | undefined;
    const { done } = scheduler.on(host).run(aside ? [] : [x.readWrite()], () => {
      closing = resource.close();
      return body(closing);
    });
    launch();
    const result = await done;
    await closing;
    expect(await read(x)).toBe(1);
    return result;
  }

  test('is refused to a host task that blocks its launch, and ends after that task', async () => {
    await runWith((closing) => expectRejection(closing, 'DEADLOCK', /cannot await the (close|release)\(\)/));
  });

  test('may get a handler from that task, which goes on', async () => {
    const { handled } = await runWith((closing) => setImmediate({ handled: closing.then(() => 'closed') }));
    expect(await handled).toBe('closed');
  });

  test('may be awaited by another host task', async () => {
    await runWith(async (closing) => await closing, { aside: true });
  });
});

test('a host task that is not async, and returns a promise that waits for it, is refused', async () => {
  const scheduler = newScheduler();
  const [x, controller] = [counter(scheduler), new AbortController()];
  const { done } = scheduler.on(host).run([x.readWrite()], () => later);
  const later = scheduler.on(host, { signal: controller.signal }).run([x.read()], () => {}).done;
  const outcome = await Promise.race([done.catch(({ cause }) => cause?.code), setTimeout(1500, 'hang')]);
  // This ends a hang.
  controller.abort();
  await Promise.allSettled([done, later]);
  expect(outcome).toBe('DEADLOCK');
});

test('a handler is not refused when its task has ended, however long the promise then takes', async () => {
  const scheduler = newScheduler();
  const [x, gate] = [counter(scheduler), newGate()];
  const { done } = scheduler
    .on(host)
    .run([x.readWrite()], () => ({ handled: reading.then(([value]) => value) }));
  scheduler.on(host).run([x.write()], ([values]) => gate.opened.then(() => values.fill(7)));
  const reading = x.get();
  const { handled } = await done;
  expect(await Promise.race([handled, setTimeout(1100, 'pending')])).toBe('pending');
  gate.open();
  expect(await handled).toBe(7);
});

test("a host task's waits do not each visit all the tasks that are blocked behind it", async () => {
  const [scheduler, count] = [newScheduler(), 300];
  const [cpu, x, y] = [scheduler.on(host), scheduler.token(), scheduler.token()];
  const { done } = cpu.run([x.readWrite()], async () => {
    let visits = 0;
    expect(blocked.at(-1).links).toBeDefined();
    for (const task of blocked) {
      let { links } = task;
      const set = (value) => {
        links = value;
      };
      Object.defineProperty(task, 'links', { get: () => ++visits && links, set });
    }
    for (let i = 0; i < count; i++) await cpu.run([y.readWrite()], () => {}).done;
    return visits;
  });
  const blocked = Array.from({ length: count }, () => cpu.run([x.readWrite()], () => {}));
  expect(await done).toBeLessThan(10 * count);
});

test('a host task that awaits a promise derived from one that waits for it is refused', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const { done } = scheduler.on(host).run([x.readWrite()], () => expectRejection(first, 'DEADLOCK'));
  const first = x
    .get()
    .then(([value]) => value)
    .finally(() => {});
  await done;
  expect(await read(x)).toBe(0);
});

test('handlers are no waits: their task may run for long, and the task that they follow may await it', async () => {
  const scheduler = newScheduler();
  const [x, attached, seen] = [counter(scheduler), newGate(), []];
  scheduler.on(host).run([x.write()], async ([values]) => {
    done.catch(() => {});
    done.finally(() => seen.push('finally'));
    done.then((value) => seen.push(value));
    attached.open();
    values[0] = await setTimeout(1100, 7);
  });
  const { done } = scheduler.on(host).run([], () => attached.opened.then(() => read(x)));
  expect(await done).toBe(7);
  await setImmediate();
  expect(seen.sort()).toEqual([7, 'finally']);
});

test('a host task may await the close of a place while another place is closing behind it', async () => {
  const scheduler = newScheduler();
  const [x, y] = [scheduler.token(), scheduler.token()];
  const splitAgain = () => device.split([16], { overlap: true });
  const [behind, aside] = [await splitAgain(), await splitAgain()];
  scheduler.on(host).run([y.write()], () => setTimeout(1200));
  scheduler.on(aside.places[0]).run([y.read()], () => {});
  const { done } = scheduler.on(host).run([x.write()], () => aside.close().then(() => 'closed'));
  scheduler.on(behind.places[0]).run([x.read()], () => {});
  const closing = behind.close();
  expect(await done).toBe('closed');
  await closing;
});
