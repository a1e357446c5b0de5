// Bodies with `capture: true`, in PyTorch, CuPy and Triton. PYTHON names an interpreter that has them.
import { ExecPlace, Scheduler } from 'execplace';
import koffi from 'koffi';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { compileAxpy, expectRejection, newScheduler, read, smsOf, split } from '../support/fixtures.js';
import { hasPackages, importFile } from '../support/python.js';

const canRun = ExecPlace.deviceCount() > 0 && hasPackages('torch', 'cupy', 'triton');
const SHAPE = [8, 512];

describe.skipIf(!canRun)('a captured body of a real framework', async () => {
  const module = canRun && (await importFile(new URL('captured.py', import.meta.url)));
  const device = canRun && ExecPlace.device(0);
  const captured = (name, tensors = 'torch') => module.body(name, { tensors, capture: true });
  const evaluate = (source) => module.call('evaluate', source);

  function operands(workspace, fill = undefined) {
    const values = Float32Array.from({ length: 8 * 512 }, () => fill ?? Math.random());
    return [workspace.data(values, { shape: SHAPE }), workspace.data({ dtype: 'float32', shape: SHAPE })];
  }

  async function errorOf(executor, [x, y], name) {
    const body = await module.body('error_of', { tensors: 'torch' });
    return executor.run([x.read(), y.read()], body.with(name)).done;
  }

  /** Runs the body on new data, and gives its error against the eager function. */
  async function request(scheduler, place, body, name) {
    await using scope = scheduler.scope();
    const [x, y] = operands(scope);
    scope.on(place).run([x.read(), y.write()], body);
    return await errorOf(scope.on(place), [x, y], name);
  }

  test.each([
    ['infer', 'torch', 'infer'],
    ['infer_compiled', 'torch', 'infer'],
    ['double_in_triton', 'torch', 'double_in_triton'],
    ['sort_in_cupy', 'cupy', 'sort_in_cupy'],
  ])('gives the eager results for new data: %s', async (name, tensors, reference) => {
    const scheduler = newScheduler();
    const body = await captured(name, tensors);
    for (const place of [...(await split([16])), device]) {
      const errors = await Promise.all(
        Array.from({ length: 8 }, () => request(scheduler, place, body, reference)),
      );
      expect(Math.max(...errors)).toBeLessThan(2e-3);
    }
    expect(scheduler.stats().replayedTasks).toBe(12);
  });

  test('gives the same bits when it is preemptible, before and after it is cut anew', async () => {
    const scheduler = newScheduler();
    const [[x, y], body] = [operands(scheduler), await captured('infer')];
    const results = new Set();
    for (const preemptible of [false, true]) {
      const executor = scheduler.on(device, { preemptible });
      await executor.warmUp([x.read(), y.write()], body);
      for (let round = 0; round < 100; round++) {
        executor.run([x.read(), y.write()], body);
        results.add(String(await y.get()));
      }
    }
    expect(results.size).toBe(1);
  });

  test.each([false, true])("runs on its partition's SMs alone, with preemptible: %s", async (preemptible) => {
    const scheduler = newScheduler();
    const body = await captured('mark_sms', 'cupy');
    for (const place of await split([16, 32])) {
      const seen = scheduler.data({ dtype: 'uint8', shape: [256], fill: 0 });
      await scheduler.on(place, { preemptible }).warmUp([seen.readWrite()], body);
      scheduler.on(place, { preemptible }).run([seen.readWrite()], body);
      const marks = await seen.get();
      expect(new Set([...marks.keys()].filter((sm) => marks[sm]))).toEqual(await smsOf(place));
    }
  });

  test('sees weights that were updated in place, and runs while another thread has the GIL', async () => {
    const [place] = await split([16]);
    const scheduler = newScheduler();
    const [[x, y], body] = [operands(scheduler), await captured('infer')];
    const infer = () => {
      scheduler.on(place).run([x.read(), y.write()], body);
      return read(y);
    };
    await scheduler.on(place).warmUp([x.read(), y.write()], body);
    const before = await infer();
    await module.call('update_weights');
    expect((await infer()) - before).toBeCloseTo(1, 4);

    const word = new Int32Array(new ArrayBuffer(4096));
    const hogging = module.call('hog', koffi.address(word));
    await vi.waitUntil(() => word[0] === 1, 10_000);
    expect((await infer()) - before).toBeCloseTo(1, 4);
    word[0] = 2;
    expect(await hogging).toBe(2);
  });

  test('may train, and takes one step for each task', async () => {
    const [place] = await split([16]);
    const scheduler = newScheduler();
    const [[x], token, body] = [operands(scheduler, 1), scheduler.token(), await captured('train')];
    for (let i = 0; i < 10; i++) {
      await scheduler.on(place).run([x.read(), token.write()], body).done;
      await evaluate('torch.cuda.empty_cache()');
    }
    expect(await evaluate('kept.pop("weight").unique().tolist()')).toEqual([-80]);
  });

  test('is recorded with our kernel and a CuPy function into one graph', async () => {
    const [a, b] = await split([16, 16]);
    const scheduler = newScheduler();
    const [axpy, infer, sort] = await Promise.all([
      compileAxpy(),
      captured('infer'),
      captured('sort_in_cupy', 'cupy'),
    ]);
    const [[ones, y], [x, z]] = [operands(scheduler, 1), operands(scheduler, 0)];
    const graph = await scheduler.record(() => {
      scheduler.on(a).launch(axpy, { grid: 8, block: 512 }, 8 * 512, 0.5, ones.read(), x.readWrite());
      scheduler.on(a).run([x.read(), y.write()], infer);
      scheduler.on(b).run([y.read(), z.write()], sort);
    });
    for (const expected of [0.5, 1]) {
      graph.launch();
      expect(await read(x)).toBe(expected);
      expect(await errorOf(scheduler.on(a), [x, y], 'infer')).toBeLessThan(2e-3);
      expect(await errorOf(scheduler.on(a), [y, z], 'sort_in_cupy')).toBeLessThan(2e-3);
    }
  });

  test.each([
    ['y.sum().item()', /not permitted when stream is capturing/],
    ['torch.cuda.synchronize()', /cannot be called during a capture/],
    ['torch.cuda.current_stream().synchronize()', /not permitted when stream is capturing/],
    ['torch.rand_like(y)', /generator not in capture mode/],
    ['cupy.ones(4).get()', /capturing/],
  ])('fails with the traceback at %s, and leaves the place usable', async (source, cause) => {
    const scheduler = newScheduler();
    const [bad, good] = [(await captured('misbehave')).with(source), await captured('infer')];
    for (const place of [...(await split([16])), device]) {
      const [x, y] = operands(scheduler);
      const run = () => scheduler.on(place).run([x.read(), y.write()], bad).done;
      await Promise.all([run(), run()]);
      const { message } = await expectRejection(run(), 'TASK_FAILED', cause);
      expect(message).toMatch(/cannot be captured[\s\S]*captured.py", line \d+, in misbehave/);
      for (const _ of [1, 2, 3]) expect(await request(scheduler, place, good, 'infer')).toBeLessThan(2e-3);
    }
  });

  test("lets another partition's body allocate, draw random numbers and synchronize meanwhile", async () => {
    const [a, b] = await split([16, 16]);
    const scheduler = newScheduler();
    const [[x, y], [u, v]] = [operands(scheduler), operands(scheduler)];
    onTestFinished(() => evaluate('opened.set()'));
    const body = await captured('linger_in_capture');
    const capturing = scheduler.on(a).warmUp([x.read(), y.write()], body);
    await vi.waitUntil(() => evaluate('entered.is_set()'), 20_000);
    await scheduler.on(b).run([u.read(), v.write()], await module.body('work_eagerly', { tensors: 'torch' }))
      .done;
    await evaluate('opened.set()');
    await capturing;
    expect(await request(scheduler, a, body, 'infer')).toBeLessThan(2e-3);
  });

  test('on the whole device has a synchronize on another thread wait for it, which would break both', async () => {
    const scheduler = newScheduler();
    const [x, y] = operands(scheduler);
    const body = await captured('linger_in_capture');
    await evaluate('entered.clear(), opened.clear()');
    const capturing = scheduler.on(device).warmUp([x.read(), y.write()], body);
    await vi.waitUntil(() => evaluate('entered.is_set()'), 20_000);
    await evaluate('threading.Timer(0.1, opened.set).start(), torch.cuda.synchronize()');
    await capturing;
    expect(await request(scheduler, device, body, 'infer')).toBeLessThan(2e-3);
  });

  test('in JAX, which works on a stream of its own, fails', { skip: !hasPackages('jax') }, async () => {
    const scheduler = newScheduler();
    const [x, y] = operands(scheduler);
    const warmingUp = scheduler
      .on(device)
      .warmUp([x.read(), y.write()], await module.body('use_jax', { capture: true }));
    await expectRejection(warmingUp, 'TASK_FAILED', /cannot be captured/);
    expect(await request(scheduler, device, await captured('infer'), 'infer')).toBeLessThan(2e-3);
  });

  describe('owns its memory:', () => {
    async function useMuchMemory(scheduler, place, body) {
      const [x, y] = operands(scheduler, 1);
      for (const _ of [1, 2, 3, 4]) scheduler.on(place).run([x.read(), y.write()], body);
      expect(await read(y)).toBe(2 ** 16);
    }

    test('closing it gives that back, and leaves another that uses cuBLAS intact', async () => {
      const [place] = await split([16]);
      const scheduler = newScheduler();
      const bodies = await Promise.all([1, 2, 3].map(() => captured('use_much_memory')));
      const use = async (body) => {
        await useMuchMemory(scheduler, place, body);
        await body.close();
        return module.call('memory');
      };
      await useMuchMemory(scheduler, place, bodies[0]);
      const [before, after] = [await use(bodies[1]), await use(bodies[2])];
      expect(after[0]).toBe(before[0]);
      expect(after[1] - before[1]).toBeLessThan(16);
      await useMuchMemory(scheduler, place, bodies[0]);
      await bodies[0].close();
      expect(after[1] - (await module.call('memory'))[1]).toBeGreaterThanOrEqual(512);
    });

    test("many at once take little of the host's", async () => {
      const scheduler = newScheduler();
      const [x, y] = operands(scheduler);
      const addCapture = async () =>
        scheduler.on(device).warmUp([x.read(), y.write()], await captured('infer'));
      await addCapture();
      const before = process.memoryUsage.rss();
      // Each would double the growth if the names of their pools collided in PyTorch's table.
      for (let i = 0; i < 13; i++) await addCapture();
      expect(process.memoryUsage.rss() - before).toBeLessThan(2 ** 29);
    });

    test('changing partitions 20 times strands none', async () => {
      const body = await captured('use_much_memory');
      const scheduler = new Scheduler();
      async function changePartitions(use) {
        const seen = [];
        for (let round = 0; round < 21; round++) {
          const partition = await device.split([8 * (2 + (round % 4)), 16]);
          await Promise.all(partition.places.map(use));
          await partition.close();
          seen.push(await module.call('memory'));
        }
        expect(seen.map(([reserved]) => reserved)).toEqual(Array(21).fill(seen[0][0]));
        return seen[20][1] - seen[0][1];
      }
      // The driver itself keeps some memory for each green context that it has ever made.
      const byDriver = await changePartitions(() => {});
      const growth = await changePartitions((place) => useMuchMemory(scheduler, place, body));
      await scheduler.close();
      expect(growth - byDriver).toBeLessThan(32);
    });

    test('a graph that PyTorch captured for itself outlives ours, and is refused within one', async () => {
      await module.call('capture_own_graph');
      onTestFinished(() => evaluate('kept.clear()'));
      const scheduler = newScheduler();
      for (const _ of [1, 2, 3]) {
        const body = await captured('use_much_memory');
        await useMuchMemory(scheduler, device, body);
        await body.close();
      }
      expect(await module.call('replay_own_graph')).toBe(2 ** 16);

      const [x, y] = operands(scheduler);
      const nested = (await captured('misbehave')).with('kept["own"][0].replay()');
      await expectRejection(
        scheduler.on(device).warmUp([x.read(), y.write()], nested),
        'TASK_FAILED',
        /captur/,
      );
    });
  });
});
