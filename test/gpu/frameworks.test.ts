// PyTorch, CuPy and cuda.core themselves. PYTHON names an interpreter that has them.
import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import { describe, expect, test } from 'vitest';
import {
  compileAdd,
  counter,
  expectRejection,
  expectThrow,
  host,
  newScheduler,
  one,
  read,
  split,
} from '../support/fixtures.js';
import { runNode, runProgram } from '../support/program.js';
import { hasPackages, importFile, pythonPath } from '../support/python.js';

const canRun = ExecPlace.deviceCount() > 0 && hasPackages('torch', 'cupy', 'cuda.core');

describe.skipIf(!canRun)('with the real frameworks', async () => {
  const module = canRun && (await importFile(new URL('frameworks.py', import.meta.url)));
  const add = canRun && (await compileAdd());

  test("the place is active, the task's stream is current in both, and each protocol shares our memory", async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    const body = await module.body('whereabouts');
    for (const place of [...(await split([8, 16])), ExecPlace.device(0)]) {
      const pointer = await scheduler.on(place).run([x.read()], ([view]) => Number(view.pointer)).done;
      const state = [Number(place.context), [true, true]];
      for (const _ of [1, 2])
        expect(await scheduler.on(place).run([x.read()], body).done).toEqual([state, Array(4).fill(pointer)]);
    }
    expect(scheduler.stats().bytesCopied).toBe(0);
  });

  describe.each(['torch', 'cupy'])('%s', (tensors) => {
    test('may drop a temporary that a slow kernel has yet to read, and allocate again', async () => {
      const places = await split([8, 8]);
      const scheduler = newScheduler();
      const body = (await module.body('use_temporary', { tensors })).with(tensors);
      const outputs = Array.from({ length: 8 }, (_, fill) => {
        const [x, y] = [counter(scheduler, { shape: [256], fill }), counter(scheduler, { shape: [256] })];
        scheduler.on(places[fill % 2]).run([x.read(), y.write()], body);
        return y.get();
      });
      await scheduler.on(places[0]).run([], () => {}).done;
      await module.call('allocate', tensors);
      expect(await Promise.all(outputs)).toEqual(
        outputs.map((_, fill) => new Int32Array(256).fill(fill + 1)),
      );
    });

    test('hands a tensor over and takes it back on its own stream, in order and with no copy', async () => {
      const [place] = await split([8]);
      const scheduler = newScheduler();
      const x = await (await module.call('produce', tensors)).toData(scheduler);
      scheduler.on(place).launch(add, one, x.readWrite(), 1);
      const loan = await scheduler.lend(x.readWrite(), {
        stream: BigInt(await module.call('current_stream', tensors)),
      });
      await module.call('consume', loan, tensors);
      loan.close();
      scheduler.on(place).launch(add, one, x.readWrite(), 100);
      expect(scheduler.stats().bytesCopied).toBe(0);
      expect(await read(x)).toBe((5 + 1) * 2 + 100);
    });

    test('sees each element type, empty data, and pinned and managed memory', async () => {
      const scheduler = newScheduler();
      const gpu = scheduler.on(ExecPlace.device(0));
      const body = await module.body('describe', { tensors });
      const types = ['int8', 'uint8', 'int16', 'int32', 'int64', 'float16', 'float32', 'float64'];
      const cases = [
        ...[...types, ...(tensors === 'torch' ? ['bfloat16'] : [])].map((dtype) => [dtype, [2, 3], 12]),
        ['float32', [], 2],
        ['float32', [0, 3], 0],
        ['float32', [4], 8, DataPlace.host()],
        ['float32', [4], 8, DataPlace.managed()],
      ];
      for (const [dtype, shape, sum, at] of cases) {
        const { done } = gpu.run([scheduler.data({ dtype, shape, fill: 2 }).read(at)], body);
        expect(await done).toEqual([tensors === 'torch' ? `torch.${dtype}` : dtype, shape, sum]);
      }
    });

    test('goes on multiplying matrices after the partitions that it first did so in are gone', async () => {
      const body = (await module.body('square', { tensors })).with(tensors);
      for (let round = 0; round < 3; round++) {
        const partition = await ExecPlace.device(0).split([16]);
        const scheduler = new Scheduler();
        const [x, y] = [1, 0].map((fill) => scheduler.data({ dtype: 'float32', shape: [256, 256], fill }));
        scheduler.on(partition.places[0]).run([x.read(), y.write()], body);
        await partition.close();
        scheduler.on(ExecPlace.device(0)).run([y.read(), x.write()], body);
        expect(await read(x)).toBe(256 ** 3);
        await scheduler.close();
      }
    });
  });

  test("cuda.core launches on the task's stream", async () => {
    const [place] = await split([8]);
    const scheduler = newScheduler();
    const x = counter(scheduler);
    scheduler.on(place).run([x.readWrite()], await module.body('launch_with_core'));
    expect(await read(x)).toBe(9);
  });

  test('PyTorch works at the host, CuPy is refused there, and running out of memory fails one task', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler, { fill: 3 });
    const [inTorch, inCupy] = await Promise.all(
      ['torch', 'cupy'].map((tensors) => module.body('describe', { tensors })),
    );
    expect(await scheduler.on(host).run([x.read()], inTorch).done).toEqual(['torch.int32', [1], 3]);
    expectThrow(() => scheduler.on(host).run([x.read()], inCupy), 'INVALID_ARGUMENT');
    const gpu = scheduler.on(ExecPlace.device(0));
    await expectRejection(gpu.run([], await module.body('overflow')).done, 'TASK_FAILED', /OutOfMemoryError/);
    expect(await gpu.run([x.read()], inCupy).done).toEqual(['int32', [1], 3]);
  });

  test("PyTorch's streams outlive the partition that first asked for one, and the process may exit in mid-work", async () => {
    const printed = await runProgram(
      `const { Python } = await import('execplace/python');
      const module = await (await Python.open({ path: process.env.PYTHON })).import('test/gpu/frameworks.py');
      const partition = await ExecPlace.device(0).split([8, 8]);
      const scheduler = new Scheduler();
      const useSideStream = await module.body('use_side_stream');
      print(await scheduler.on(partition.places[0]).run([], useSideStream).done);
      await partition.close();
      const [place] = (await ExecPlace.device(0).split([8])).places;
      print(await scheduler.on(place).run([], useSideStream).done);
      const dawdle = (await module.body('dawdle')).with('torch');
      await Array.from({ length: 20 }, () => scheduler.on(place).run([], dawdle))[0].done;
      process.exit(0);`,
      { PYTHON: pythonPath },
    );
    expect(printed).toEqual([4, 4]);
  });

  test.each([
    ['borrowed-partition', /copied 0 bytes[\s\S]*After the release/],
    ['urgent-model', /capture: true( +[\d.]+){3}\nBoth captured models are within/],
  ])('the example %s passes its own checks', { timeout: 160_000 }, async (name, output) => {
    const { status, stdout, stderr } = await runNode([`dist/examples/${name}/main.js`], {}, 150_000);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(stdout).toMatch(output);
  });
});
