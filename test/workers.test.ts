// Workers load the addon beside the main thread, and may end at any moment.
import { expect, test } from 'vitest';
import { runProgram } from './support/program.js';
import { scaled } from './support/trials.js';

test('Workers share a partition, find it BUSY, and may be terminated with work pending', async () => {
  const printed = await runProgram(`
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const partition = await ExecPlace.device(0).split([16]);
    const [green] = partition.places;
    const work = \`
      import { parentPort, workerData } from 'node:worker_threads';
      import { ExecPlace, Kernel, Scheduler } from 'execplace';
      const place = ExecPlace.fromContext(workerData);
      const add = await (\${compileAdd})();
      const scheduler = new Scheduler();
      const x = scheduler.data(new Int32Array(1));
      const step = () => {
        scheduler.on(place).launch(add, { grid: 1, block: 1 }, x.readWrite(), 1);
        scheduler.on(place).run([x.read()], () => {});
      };
      for (let i = 0; i < 300; i++) step();
      const busy = await ExecPlace.device(0).split([8]).catch((error) => error.code);
      parentPort.postMessage([(await x.get())[0], busy]);
      const launch = () => scheduler.on(place).launch(add, { grid: 1, block: 1 }, x.readWrite(), 1);
      // Graphs of ever new lengths, so that one is being built when the end comes.
      for (let length = 100; ; length++) {
        for (let round = 0; round < 8; round++) {
          for (let i = 0; i < length; i++) launch();
          step();
        }
        await scheduler.ready();
      }\`;
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const x = counter(scheduler);
    const results = new Set();
    for (let round = 0; round < 3; round++) {
      await Promise.all([0, 1, 2].map(async () => {
        const worker = new Worker(work, { eval: true, workerData: green.context });
        results.add(String(await once(worker, 'message')));
        for (let i = 0; i < 100; i++) scheduler.on(green).launch(add, one, x.readWrite(), green.activate(() => 1));
        await new Promise((resolve) => setTimeout(resolve, 5));
        await worker.terminate();
      }));
    }
    print([...results, (await x.get())[0]]);
    await scheduler.close();
    await partition.close();`);
  expect(printed).toEqual([['300,BUSY', 900]]);
});

test('four Workers at a time are terminated with tasks pending, 100 times, and the main thread is unharmed', async () => {
  const rounds = scaled(25);
  const printed = await runProgram(`
    import { once } from 'node:events';
    import { setTimeout as pause } from 'node:timers/promises';
    import { Worker } from 'node:worker_threads';
    const work = \`
      import { parentPort, workerData } from 'node:worker_threads';
      import { ExecPlace, Kernel, Scheduler } from 'execplace';
      const add = await (\${compileAdd})();
      const scheduler = new Scheduler();
      const [shared, device, host] = [ExecPlace.fromContext(workerData), ExecPlace.device(0), ExecPlace.host()]
        .map((place) => scheduler.on(place));
      const [x, stuck] = [0, 1].map(() => scheduler.data(new Int32Array(1)));
      const launch = (executor, data) => executor.launch(add, { grid: 1, block: 1 }, data.readWrite(), 1);
      // These two are pending for good, however fast the device is.
      host.run([stuck.readWrite()], () => new Promise(() => {}));
      launch(shared, stuck);
      const step = () => {
        for (let i = 0; i < 50; i++) launch(shared, x);
        launch(device, x);
        shared.run([x.read()], () => {});
        host.run([x.readWrite()], () => {});
      };
      step();
      const first = x.get();
      for (let i = 0; i < 10; i++) step();
      first.then(([value]) => parentPort.postMessage(value));
      for (;; await scheduler.ready()) step();\`;

    const partition = await ExecPlace.device(0).split([16]);
    const [green] = partition.places;
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const x = counter(scheduler);
    const seen = { fromWorkers: new Set(), terminated: 0, wrong: [] };
    let expected = 0;
    const compute = async () => {
      for (let amount = 1; amount <= 40; amount++) {
        scheduler.on(amount % 8 ? green : ExecPlace.device(0)).launch(add, one, x.readWrite(), amount);
        expected += amount;
      }
      scheduler.on(green).run([x.read()], () => {});
      const sum = expected;
      const [value] = await x.get();
      if (value !== sum) seen.wrong.push([value, sum]);
    };
    await Promise.all([0, 1, 2, 3].map(async (slot) => {
      for (let round = 0; round < ${rounds}; round++) {
        const worker = new Worker(work, { eval: true, workerData: green.context });
        seen.fromWorkers.add((await once(worker, 'message'))[0]);
        // The pause moves the end around in the Worker's loop.
        await pause((slot + 4 * round) % 13);
        const [, status] = await Promise.all([compute(), worker.terminate()]);
        if (status === 1) seen.terminated++;
      }
    }));
    await compute();
    print({ ...seen, fromWorkers: [...seen.fromWorkers] });
    await scheduler.close();
    await partition.close();`);
  expect(printed).toEqual([{ fromWorkers: [51], terminated: 4 * rounds, wrong: [] }]);
});

test('what a terminated Worker had split can be split again at once', async () => {
  const printed = await runProgram(`
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const work = \`
      import { parentPort } from 'node:worker_threads';
      import { ExecPlace, Scheduler } from 'execplace';
      const { places } = await ExecPlace.device(0).split([8]);
      const scheduler = new Scheduler();
      for (let i = 0; i < 500; i++) scheduler.on(places[0]).run([], () => parentPort.postMessage(0));\`;
    for (let round = 0; round < 8; round++) {
      const worker = new Worker(work, { eval: true });
      await once(worker, 'message');
      await worker.terminate();
      await (await ExecPlace.device(0).split([8])).close();
    }
    print('split');`);
  expect(printed).toEqual(['split']);
});

test('process.exit with a green context active ends, though a Worker waits to activate one', async () => {
  const printed = await runProgram(`
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const { places } = await ExecPlace.device(0).split([8, 8]);
    const work = \`
      import { parentPort, workerData } from 'node:worker_threads';
      import { ExecPlace } from 'execplace';
      const place = ExecPlace.fromContext(workerData);
      parentPort.postMessage(0);
      for (;;) place.activate(() => {});\`;
    await once(new Worker(work, { eval: true, workerData: places[1].context }), 'message');
    places[0].activate(() => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
      print('leaving');
      process.exit(0);
    });`);
  expect(printed).toEqual(['leaving']);
});
