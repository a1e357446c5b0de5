import { ExecPlace } from 'execplace';
import { startTrace } from 'execplace/lab';
import { expect, test } from 'vitest';
import { counter, host, newScheduler } from '../../support/fixtures.js';
import { runProgram } from '../../support/program.js';
import { hasPackages, importFile } from '../../support/python.js';
import { expectInOrder, namesOf, tasksOf, traced } from '../../support/tracing.js';

const IMPORT = `import { startTrace } from './dist/src/tools/trace/index.js';`;

test("Workers that share a device's clock are terminated in mid-trace, and the main thread's trace is whole", async () => {
  const printed = await runProgram(`${IMPORT}
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const work = \`${IMPORT}
      import { parentPort } from 'node:worker_threads';
      import { ExecPlace, Kernel, Scheduler } from 'execplace';
      const add = await (\${compileAdd})();
      const scheduler = new Scheduler();
      const gpu = scheduler.on(ExecPlace.device(0));
      const x = scheduler.data(new Int32Array(1));
      startTrace(scheduler);
      await gpu.run([x.read()], () => {}).done;
      parentPort.postMessage('tracing');
      for (;; await scheduler.ready()) {
        for (let i = 0; i < 50; i++) gpu.launch(add, { grid: 1, block: 1 }, x.readWrite(), 1);
        gpu.run([x.read()], () => {});
      }\`;
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const x = counter(scheduler);
    const tracing = startTrace(scheduler);
    const step = () => scheduler.on(ExecPlace.device(0)).launch(add, one, x.readWrite(), 1);
    for (let round = 0; round < 3; round++) {
      await Promise.all([0, 1].map(async () => {
        const worker = new Worker(work, { eval: true });
        await once(worker, 'message');
        await step().done;
        for (let i = 0; i < 49; i++) step();
        await worker.terminate();
      }));
    }
    const { spans, untimed } = await tracing.stop();
    print([spans.length, untimed, (await x.get())[0]]);
    await scheduler.close();`);
  expect(printed).toEqual([[301, 0, 300]]);
});

test('a trace that is never stopped does not keep the process alive', async () => {
  const printed = await runProgram(`${IMPORT}
    const scheduler = new Scheduler();
    const x = counter(scheduler);
    startTrace(scheduler);
    scheduler.on(ExecPlace.device(0)).launch(await compileAdd(), one, x.readWrite(), 5);
    print((await x.get())[0]);`);
  expect(printed).toEqual([5]);
});

test('a trace ends after a kernel has faulted, and counts what it could not time', async () => {
  const printed = await runProgram(`${IMPORT}
    const wild = await Kernel.compile({
      name: 'wild',
      params: ['uint64'],
      source: 'extern "C" __global__ void wild(int* x) { *x = 1; }',
    });
    const scheduler = new Scheduler();
    const tracing = startTrace(scheduler);
    scheduler.on(ExecPlace.device(0)).launch(wild, one, 8);
    const { spans, untimed } = await tracing.stop();
    print([spans.length, untimed, (await failureOf(() => scheduler.wait())).split(' ')[0]]);`);
  expect(printed).toEqual([[0, 1, 'DEVICE_FAULT']]);
});

test.skipIf(!hasPackages('numpy'))('bodies in Python have spans', async () => {
  const plain = await importFile(new URL('../../bindings/python/plain.py', import.meta.url));
  const body = await plain.body('nap');
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const places = [ExecPlace.device(0), host, ExecPlace.device(0)];
  const trace = await traced(scheduler, () => {
    for (const place of places) scheduler.on(place, { name: 'nap' }).run([x.readWrite()], body);
  });
  expect(namesOf(tasksOf(trace))).toEqual(['nap', 'nap', 'nap']);
  expect(tasksOf(trace).map(({ place }) => place)).toEqual(places);
  expectInOrder(tasksOf(trace));
});

test('disposing of a running trace stops it', async () => {
  const scheduler = newScheduler();
  await startTrace(scheduler)[Symbol.asyncDispose]();
  expect((await startTrace(scheduler).stop()).spans).toEqual([]);
});
