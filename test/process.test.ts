// What shows only in a process of its own: its start, its end, faults and Workers.
import { expect, test } from 'vitest';
import { runProgram } from './support/program.js';

const COMPILE_SPIN = `await Kernel.compile({ name: 'spin', params: ['uint64'], source: \`
  __device__ unsigned long long now() { unsigned long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
  extern "C" __global__ void spin(unsigned long long ns) { for (auto start = now(); now() - start < ns;) __nanosleep(100000); }\` })`;

test('kernels compiled before any device is open are checked, and load at their first launch', async () => {
  const printed = await runProgram(`
    print(await failureOf(() => Kernel.compile({ name: 'k', params: ['int8'], source: '__global__ void k(int) {}' })));
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const x = counter(scheduler);
    const partition = await ExecPlace.device(0).split([16]);
    scheduler.on(partition.places[0]).launch(add, one, x.readWrite(), 3);
    print((await x.get())[0]);`);
  expect(printed).toEqual([expect.stringMatching(/^INVALID_ARGUMENT .*has 4 bytes/), 3]);
});

test('pending work keeps the process alive, and an idle scheduler neither does nor runs', async () => {
  const printed = await runProgram(`
    import { readdirSync, readFileSync } from 'node:fs';
    const scheduler = new Scheduler();
    const device = ExecPlace.device(0);
    const lanes = () => readdirSync('/proc/self/task').map((id) => readFileSync('/proc/self/task/' + id + '/status', 'utf8'))
      .filter((status) => status.includes('execplace lane')).map((status) => status.match(/^(State|\\w+_switches):.*/gm).join());
    const pause = () => new Promise((resolve) => setTimeout(resolve, 200));
    scheduler.on(device).launch(${COMPILE_SPIN}, one, 2e8).done.then(async () => {
      await pause();
      const before = lanes();
      await pause();
      print([before.length, before[0].includes('sleeping'), before[0] === lanes()[0]]);
    });`);
  expect(printed).toEqual([[1, true, true]]);
});

test('process.exit with work in flight and a compilation under way ends cleanly', async () => {
  const printed = await runProgram(`
    const scheduler = new Scheduler();
    const executor = scheduler.on(ExecPlace.device(0));
    const spin = ${COMPILE_SPIN};
    for (let i = 0; i < 20000; i++) executor.launch(spin, one, 1e5);
    compileAdd();
    setTimeout(() => { print('leaving'); process.exit(0); }, 10);`);
  expect(printed).toEqual(['leaving']);
});

test('after a kernel fault, pending and later work rejects, and everything closes', async () => {
  const printed = await runProgram(`
    const partition = await ExecPlace.device(0).split([16]);
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const executor = scheduler.on(partition.places[0]);
    const [x, kept] = [counter(scheduler), scheduler.data(Int32Array.of(7))];
    const faulty = executor.launch(add, one, null, 1);
    executor.launch(add, one, x.readWrite(), 1);
    const code = async (action) => (await failureOf(action))?.split(' ')[0];
    print([await code(() => faulty.done), await code(() => executor.launch(add, one, kept.readWrite(), 1).done)]);
    await code(() => scheduler.close());
    await partition.close();
    await add.close();
    gc();`);
  expect(printed).toEqual([['DEVICE_FAULT', 'DEVICE_FAULT']]);
});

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

test('a loop that was submitted before its kernel was loaded replays', async () => {
  const printed = await runProgram(`
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const x = scheduler.data(new Int32Array(2));
    for (let i = 0; i < 20_000; i++) scheduler.on(ExecPlace.device(0)).launch(add, { grid: 1, block: 1 + i % 2 }, x.readWrite(), 1);
    print([...await x.get(), scheduler.stats().replayedTasks > 15_000]);
    await scheduler.close();`);
  expect(printed).toEqual([[20_000, 10_000, true]]);
});
