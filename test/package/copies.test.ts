// Two installed copies of the package in one process, and one copy whose JavaScript is loaded again.
import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { root, runProgram } from '../support/program.js';
import { hasPackages, pythonPath } from '../support/python.js';

const copy = mkdtempSync(join(tmpdir(), 'execplace-copy-'));
const inCopy = (entry: string) => JSON.stringify(join(copy, 'dist/src', entry, 'index.js'));

beforeAll(() => {
  for (const part of ['package.json', 'dist/src', 'dist/places', 'dist/native', 'python', 'build/Release'])
    cpSync(join(root, part), join(copy, part), { recursive: true });
  cpSync(join(root, 'native/addon'), join(copy, 'native/addon'), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'));
});
afterAll(() => rmSync(copy, { recursive: true }));

const IN_WORKER = `
  import { once } from 'node:events';
  import { Worker } from 'node:worker_threads';
  const inWorker = async (action) => {
    const source = '(' + action + ')().then(() => "done", (error) => error.code + " " + error.message)' +
      '.then((text) => require("node:worker_threads").parentPort.postMessage(text))';
    return (await once(new Worker(source, { eval: true, execArgv: [] }), 'message'))[0];
  };`;

describe('two copies', () => {
  test('each runs its own kernels, and they split different devices or take turns', async () => {
    const printed = await runProgram(`
      const other = await import(${inCopy('')});
      const source = '__global__ void seven(int* x) { *x = 7; }';
      const partitions = [];
      for (const [device, own] of [{ ExecPlace, Kernel, Scheduler }, other].entries()) {
        partitions.push(await own.ExecPlace.device(device).split([16]));
        const scheduler = new own.Scheduler();
        const x = counter(scheduler);
        const kernel = await own.Kernel.compile({ name: 'seven', params: ['int32*'], source });
        scheduler.on(partitions[device].places[0]).launch(kernel, one, x.write());
        print((await x.get())[0]);
        await scheduler.close();
      }
      await partitions[0].close();
      print(String(await other.ExecPlace.device(0).split([8])));`);
    expect(printed).toEqual([7, 7, 'a partition into 8 SMs']);
  });

  test('a device that one has split is busy for the other, unless it asks to overlap', async () => {
    const printed = await runProgram(`${IN_WORKER}
      const first = await ExecPlace.device(0).split([16, 'rest']);
      print(await inWorker(async () => (await import(${inCopy('')})).ExecPlace.device(0).split([8])));
      const other = (await import(${inCopy('')})).ExecPlace.device(0);
      print(await failureOf(() => other.split([8])));
      const second = await other.split([8], { overlap: true });
      await first.close();
      print(await failureOf(() => ExecPlace.device(0).split([8])));
      await second.close();
      print(String(await ExecPlace.device(0).split([8])));`);
    const busy = (folder: string) =>
      expect.stringMatching(`^BUSY .*another copy of execplace.*${join(folder, 'build')}.*overlap: true`);
    expect(printed).toEqual([busy(root), busy(root), busy(copy), 'a partition into 8 SMs']);
  });

  test.skipIf(!hasPackages())('Python belongs to the copy that opens it first', async () => {
    const options = JSON.stringify({ path: pythonPath });
    const printed = await runProgram(`${IN_WORKER}
      const copies = [await import('execplace/python'), await import(${inCopy('bindings/python')})];
      const outcomes = await Promise.allSettled(copies.map(({ Python }) => Python.open(${options})));
      const [{ reason }] = outcomes.filter(({ reason }) => reason);
      print(reason.code + ' ' + reason.message);
      const loser = outcomes[0].reason ? import.meta.resolve('execplace/python') : ${inCopy('bindings/python')};
      print(await inWorker('async () => (await import(' + JSON.stringify(loser) + ')).Python.open(${options})'));
      const math = await outcomes.find(({ value }) => value).value.import('math');
      print(await math.call('sqrt', 9));`);
    const busy = expect.stringMatching(/^BUSY .*one interpreter, and another copy of execplace/);
    expect(printed).toEqual([busy, busy, 3]);
  });

  test("every object of the other's is refused with the cause", async () => {
    const printed = await runProgram(`
      import { startTrace } from 'execplace/lab';
      const other = await import(${inCopy('')});
      const { CBody, cApi } = await import(${inCopy('bindings/c')});
      const [scheduler, foreign] = [new Scheduler(), new other.Scheduler()];
      const [x, y, add] = [counter(scheduler), counter(foreign), await compileAdd()];
      const kernel = await other.Kernel.compile({ name: 'k', params: [], source: '__global__ void k() {}' });
      const [place, gpu] = [other.ExecPlace.device(0), scheduler.on(ExecPlace.device(0))];
      for (const misuse of [
        () => scheduler.on(place),
        () => scheduler.on(other.ExecPlace.host()),
        () => scheduler.on([place]),
        () => scheduler.grid([place]),
        () => scheduler.ready(place),
        () => add.prepare(place),
        () => x.read(other.DataPlace.host()),
        () => gpu.launch(kernel, one),
        () => gpu.launch(add, one, y.readWrite(), 1),
        () => gpu.launch(add, one, x.readWrite(), 1, foreign.token().write()),
        () => gpu.run([y.read()], () => {}),
        () => gpu.run([], CBody.from(cApi.entry)),
        () => gpu.parallelFor(1, { y: y.reduce('sum') }, ''),
        () => scheduler.lend(y.read()),
        () => scheduler.record(() => {}, { while: y, atMost: 1 }),
        () => startTrace(foreign),
      ]) print(await failureOf(misuse));
      for (const own of [x, scheduler, {}]) print(await failureOf(() => scheduler.on(own)));`);
    expect(printed).toEqual([
      ...Array(16).fill(
        expect.stringMatching(/^INVALID_ARGUMENT .*another copy of execplace.*peer dependency/),
      ),
      ...Array(3).fill(expect.not.stringContaining('another copy')),
    ]);
  });
});

describe('JavaScript that is loaded again', () => {
  const load = () => {
    vi.resetModules();
    return import('execplace');
  };

  test("each load's native errors have its own class, and their codes", async () => {
    for (const { ExecPlace, ExecPlaceError, Kernel } of [await load(), await load()]) {
      const errors = await Promise.all([
        Kernel.compile({ name: 'k', params: [], source: 'not C++' }).catch((error) => error),
        (async () => ExecPlace.fromContext(1n))().catch((error) => error),
      ]);
      expect(errors.map((error) => [error instanceof ExecPlaceError, error.code])).toEqual([
        [true, 'COMPILE_FAILED'],
        [true, 'INVALID_ARGUMENT'],
      ]);
    }
  });

  test('the loads share the devices, as Workers do, but not their objects', async () => {
    const [first, second] = [await load(), await load()];
    await using partition = await first.ExecPlace.device(0).split([16]);
    await expect(second.ExecPlace.device(0).split([16])).rejects.toMatchObject({ code: 'BUSY' });
    await using scheduler = new second.Scheduler();
    expect(() => scheduler.on(partition.places[0])).toThrow(/was loaded again/);
  });

  test('they have one exit hook between them', async () => {
    await load();
    const hooks = process.listenerCount('exit');
    await load();
    expect(process.listenerCount('exit')).toBe(hooks);
  });
});
