// A kernel fault lasts until the process ends, so each of these has a process of its own.
import { Scheduler } from 'execplace';
import { expect, test } from 'vitest';
import { survivorsOf } from './support/growth.js';
import { runProgram } from './support/program.js';

const SET_UP = `
  const partition = await ExecPlace.device(0).split([16, 'rest']);
  const [green, other] = partition.places;
  const add = await compileAdd();
  const rejectionOf = (promise) => promise.then(() => undefined, (error) => error);
`;

test('a fault rejects all pending GPU work with the first error, and leaves the host usable', async () => {
  const [pending, message, later, health, onHost, closes] = await runProgram(`${SET_UP}
    const [scheduler, bystander] = [new Scheduler(), new Scheduler()];
    const scope = scheduler.scope();
    const [x, y, lost, kept, fetched] = [counter(scheduler), counter(scope), counter(scheduler), scheduler.data(Int32Array.of(7)), counter(scheduler)];
    for (const data of [lost, fetched]) scheduler.on(green).launch(add, one, data.readWrite(), 8);
    await scheduler.on(other).run([kept.read()], () => {}).done;
    await fetched.get();
    await scheduler.wait();
    const before = [scheduler.health(), bystander.health()];

    const turn = scheduler.token();
    const tasks = [
      scheduler.on(green, { name: 'wild' }).launch(add, one, null, 1, turn.write()),
      scheduler.on(green).launch(add, one, x.readWrite(), 1, turn.read()),
      scope.on(other).launch(add, one, y.readWrite(), 1, turn.read()),
    ];
    const errors = await Promise.all([...tasks.map(({ done }) => done), x.get()].map(rejectionOf));
    print(errors.map((error) => error === errors[0] && error.code));
    print(errors[0].message);

    const fresh = (owner) => owner.on(other).launch(add, one, counter(owner).readWrite(), 1).done;
    print(await Promise.all([fresh(scheduler), lost.get(), fresh(bystander)].map(async (each) => (await rejectionOf(each)).code)));
    print([...before, scheduler.health().error === errors[0], new Scheduler().health().error.code]);

    const doubled = scheduler.on(ExecPlace.host()).run([kept.read()], ([values]) => 2 * values[0]).done;
    print([(await kept.get())[0], (await fetched.get())[0], await doubled]);
    const outcomes = [];
    for (const each of [scope, scheduler, bystander, partition, add]) outcomes.push((await rejectionOf(each.close()))?.code ?? 'closed');
    print(outcomes);
    gc();`);
  expect(pending).toEqual(Array(4).fill('DEVICE_FAULT'));
  expect(message).toMatch(
    /only a new process.*The candidates are among tasks #4 to #6 \('wild', 'add'\).*debug: true/,
  );
  expect(later).toEqual(Array(3).fill('DEVICE_FAULT'));
  expect(health).toEqual([{ ok: true }, { ok: true }, true, 'DEVICE_FAULT']);
  expect(onHost).toEqual([7, 8, 14]);
  expect(closes).toEqual(Array(5).fill('closed'));
});

test('a fault that nobody awaits aborts the signal of every scheduler, and its tasks count as failed', async () => {
  const [before, heard, late, figures, message] = await runProgram(`${SET_UP}
    import { once } from 'node:events';
    const [scheduler, idle, unasked, closed] = Array.from({ length: 4 }, () => new Scheduler());
    const [gpu, x] = [scheduler.on(green), counter(scheduler)];
    await gpu.launch(add, one, x.readWrite(), 1).done;
    const signals = [scheduler, idle, closed].map(({ faultSignal }) => faultSignal);
    await closed.close();
    print(signals.map(({ aborted }) => aborted));

    const turn = scheduler.token();
    for (const pointer of [null, x.readWrite()]) gpu.launch(add, one, pointer, 1, turn.write());
    await Promise.all(signals.slice(0, 2).map((signal) => once(signal, 'abort')));
    print([scheduler, idle].map((each) => each.faultSignal.reason === each.health().error && each.faultSignal.reason.code));
    print([unasked.faultSignal.reason?.code, signals[2].aborted]);
    gpu.launch(add, one, x.readWrite(), 1);
    await rejectionOf(scheduler.close());
    print(scheduler.stats({ detailed: true }).places);
    print(signals[0].reason.message);`);
  expect(before).toEqual([false, false, false]);
  expect(heard).toEqual(['DEVICE_FAULT', 'DEVICE_FAULT']);
  expect(late).toEqual(['DEVICE_FAULT', false]);
  expect(figures).toMatchObject([{ waiting: 0, done: 1, failed: 3 }]);
  expect(message).toMatch(/among tasks #2 to #3/);
});

test("a signal's listener may close the scheduler, even if a host body has found the fault", async () => {
  const printed = await runProgram(`${SET_UP}
    const scheduler = new Scheduler();
    await scheduler.on(green).launch(add, one, counter(scheduler).readWrite(), 1).done;
    scheduler.faultSignal.onabort = async () => print((await rejectionOf(scheduler.close())).code);
    scheduler.on(ExecPlace.host()).run([], async () => {
      scheduler.on(green).launch(add, one, null, 1);
      while (scheduler.health().ok);
    });`);
  expect(printed).toEqual(['DEVICE_FAULT']);
});

test('a signal does not keep a dropped scheduler alive', async () => {
  const parts = [new Scheduler()].map(({ faultSignal, runtime }) => faultSignal && new WeakRef(runtime.core));
  expect(await survivorsOf(parts)).toBe(0);
});

test("a Worker's fault aborts the signal at the scheduler's next use of the GPU", async () => {
  const printed = await runProgram(`${SET_UP}
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const scheduler = new Scheduler();
    const { faultSignal } = scheduler;
    await once(new Worker(\`import('execplace').then(async ({ ExecPlace, Kernel, Scheduler }) => {
      const one = { grid: 1, block: 1 }, add = await (\${compileAdd})();
      await new Scheduler().on(ExecPlace.device(0)).launch(add, one, null, 1).done.catch(() => {});
    })\`, { eval: true }), 'exit');
    print(faultSignal.aborted);
    await rejectionOf(scheduler.on(green).launch(add, one, counter(scheduler).readWrite(), 1).done);
    print(faultSignal.reason?.code);`);
  expect(printed).toEqual([false, 'DEVICE_FAULT']);
});

test('the candidates in a graph are named too, and close reports a fault that reached nobody', async () => {
  const [message] = await runProgram(`${SET_UP}
    const scheduler = new Scheduler();
    const x = counter(scheduler);
    const graph = await scheduler.record(() => {
      for (const pointer of [x.readWrite(), null, x.readWrite()]) scheduler.on(green).launch(add, one, pointer, 1);
    });
    graph.launch();
    print((await rejectionOf(scheduler.close())).message);`);
  expect(message).toMatch(/candidates are among tasks #1 to #3 \('add'\)/);
});

test('the debug option pins a fault on its task, and those before it succeed', async () => {
  const [failed, message] = await runProgram(`${SET_UP}
    const scheduler = new Scheduler({ debug: true });
    const tasks = Array.from({ length: 300 }, (_, index) => {
      const executor = scheduler.on(partition.places[index % 2], { name: 'request ' + index });
      if (index % 50 === 9) return executor.run([], () => {});
      return executor.launch(add, one, index === 137 ? null : counter(scheduler).readWrite(), 1);
    });
    const errors = await Promise.all(tasks.map(({ done }) => rejectionOf(done)));
    print([errors.findIndex(Boolean), errors.slice(137).every((error) => error?.code === 'DEVICE_FAULT')]);
    print(errors[137].message);
    await rejectionOf(scheduler.close());`);
  expect(failed).toEqual([137, true]);
  expect(message).toMatch(/had only task #138 \('request 137'\) in flight$/);
});

test('the candidates in a graph include each loop of a fused kernel, even one that has overtaken another task', async () => {
  const [first, message] = await runProgram(`
    const scheduler = new Scheduler();
    const gpu = scheduler.on(ExecPlace.device(0));
    const [x, y, total] = [[600], [600], []].map((shape) => scheduler.data({ dtype: 'int32', shape, fill: 0 }));
    const round = (far) => {
      gpu.parallelFor(600, { x: x.read(), total: total.reduce('sum') }, 'total += x[i];');
      gpu.parallelFor(600, { x: x.read(), y: y.write(), far }, 'y[i] = x[i + far];');
    };
    await scheduler.record(() => round(0n));
    while (scheduler.stats().replayedTasks === 0) {
      round(0n);
      await scheduler.wait();
    }
    print(scheduler.stats().tasks + 1);
    round(1n << 40n);
    print(await failureOf(() => scheduler.close()));`);
  expect(message).toContain(`tasks #${first} to #${first + 2} (`);
  expect(message).toMatch(/: total \+= x\[i\];', 'parallelFor \w+: y\[i\] = x\[i \+ far\];'/);
});
