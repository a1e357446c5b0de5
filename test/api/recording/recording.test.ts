import { DataPlace, ExecPlace, type Task } from 'execplace';
import { describe, expect, test } from 'vitest';
import { cu } from '../../support/driver.js';
import {
  compileAdd,
  compileHold,
  compileStep,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newLatch,
  newScheduler,
  one,
  read,
  split,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const [add, step, hold] = await Promise.all([compileAdd(), compileStep(), compileHold()]);

function setUp(options) {
  const scheduler = newScheduler(options);
  return { scheduler, gpu: scheduler.on(device), x: counter(scheduler), y: counter(scheduler) };
}

const unwritten = (scheduler) => scheduler.data({ dtype: 'int32', shape: [1] });

test.each(['auto', 'off'])(
  "with replay '%s', nothing runs until a launch, which takes its turn",
  async (replay) => {
    const { scheduler, gpu, x, y } = setUp({ replay });
    const graph = await scheduler.record(() => {
      gpu.launch(add, one, x.readWrite(), 1);
      gpu.launch(step, one, y.readWrite(), true, x.read(), 0);
    });
    expect([await read(x), scheduler.stats().tasks]).toEqual([0, 0]);

    graph.launch();
    const first = read(y);
    x.set(Int32Array.of(10));
    graph.launch();
    scheduler.on(host).run([y.readWrite()], async ([values]) => values.fill(values[0] - 40));
    await graph.launch().done;
    expect([await first, await read(x), await read(y)]).toEqual([1, 12, 31 * 2 + 12]);
    expect(scheduler.stats()).toMatchObject({ tasks: 7, replayedTasks: 6 });
  },
);

test('an input may be written after the recording, and an output is written by the first launch', async () => {
  const { scheduler, gpu } = setUp();
  const [input, output] = [unwritten(scheduler), unwritten(scheduler)];
  const graph = await scheduler.record(() => gpu.launch(step, one, output.write(), false, input.read(), 1));
  expectThrow(() => graph.launch(), 'UNINITIALIZED_DATA', /graph of 1 task: Cannot read data #3/);
  await expectRejection(output.get(), 'UNINITIALIZED_DATA');
  input.set(Int32Array.of(6));
  graph.launch();
  expect(await read(output)).toBe(7);
});

test('each launch repeats the sets and fills, and has the temporaries', async () => {
  const { scheduler, gpu, x, y } = setUp();
  const graph = await scheduler.record(() => {
    const values = Int32Array.of(100);
    using given = scheduler.data(values);
    using sum = counter(scheduler, { fill: 5 });
    values[0] = 3;
    y.set(values);
    gpu.launch(step, one, sum.readWrite(), true, given.read(), 0);
    gpu.launch(step, one, x.readWrite(), true, sum.read(), 0);
  });
  expect(await read(y)).toBe(0);
  graph.launch();
  gpu.launch(add, one, y.readWrite(), 1);
  graph.launch();
  expect([await read(x), await read(y)]).toEqual([32 * 255, 3]);
});

test('a body is called once, and what it enqueued runs at each launch', async () => {
  const [green] = await split([16]);
  const { scheduler, gpu, x, y } = setUp();
  const calls = [];
  const graph = await scheduler.record(() => {
    gpu.launch(add, one, x.readWrite(), 2);
    scheduler.on(green).run([x.read(), y.write()], ([from, to], { stream, place }) => {
      calls.push([place, cu.current()]);
      cu.copyAsync(to.pointer, from.pointer, 4, stream);
    });
    gpu.run([y.readWrite()], () => {});
    gpu.launch(add, { grid: 0, block: 1 }, y.readWrite(), 1000);
    gpu.launch(add, one, y.readWrite(), 1);
  });
  for (let i = 0; i < 3; i++) graph.launch();
  expect(await read(y)).toBe(7);
  expect(calls).toEqual([[green, green.context]]);
});

test('it is readable as a graph with its copies, and with no implied edge', async () => {
  const [small, large] = await split([16, 'rest']);
  const { scheduler, x, y } = setUp();
  const z = counter(scheduler);
  const graph = await scheduler.record(() => {
    scheduler.on(large, { name: '"source"\n' }).launch(add, one, x.readWrite(), 1);
    scheduler.on(small).launch(step, one, y.write(), false, x.read(), 0);
    scheduler.on(large).launch(step, one, z.write(), false, x.read(DataPlace.managed()), 0);
    scheduler.on(large).run([x.write(), y.read(), z.read()], function sink() {});
  });
  const readable = graph.toGraphology();
  expect(readable.mapNodes((_, { kind, name, place }) => [kind, name, place === small])).toEqual([
    ['kernel', '"source"\n', false],
    ['kernel', 'step', true],
    ['copy', 'data #1 (int32[1])', false],
    ['kernel', 'step', false],
    ['body', 'sink', false],
  ]);
  expect(readable.mapEdges((_, __, from, to) => from + to).sort()).toEqual(['01', '02', '14', '23', '34']);

  readable.clear();
  graph.launch();
  expect([await read(z), graph.toGraphology().order]).toEqual([1, 5]);
});

describe('is refused by name, and the scheduler goes on:', () => {
  test.each([
    [
      'a host body',
      /Task #2 \('decode'\), which runs at the host/,
      ({ scheduler, x }) => scheduler.on(host).run([x.read()], function decode() {}),
    ],
    [
      'a host kernel',
      /Task #2 \('add'\), which runs at the host/,
      ({ scheduler, x }) => scheduler.on(host).launch(add, one, x.write(), 1),
    ],
    [
      'host memory',
      /Task #2 \('add'\), which uses data #1 .* in host memory/,
      ({ gpu, x }) => gpu.launch(add, one, x.write(DataPlace.host()), 1),
    ],
    ['a get', /the get\(\) of data #1/, ({ x }) => x.get()],
    ['a close of earlier data', /the close\(\) of data #1/, ({ x }) => x.close()],
    ['another recording', /another record\(\)/, ({ scheduler }) => scheduler.record(() => {})],
    ['a launch of a graph', /a launch of the recorded graph of 1 task/, ({ graph }) => graph.launch()],
  ])('%s', async (_, message, misuse) => {
    const { scheduler, gpu, x } = setUp();
    const graph = await scheduler.record(() => gpu.launch(add, one, x.readWrite(), 1));
    const recording = scheduler.record(() => {
      gpu.launch(add, one, x.readWrite(), 10);
      misuse({ scheduler, gpu, x, graph });
    });
    await expectRejection(recording, 'UNSUPPORTED', message);
    graph.launch();
    expect(await read(x)).toBe(1);
  });

  test('a function that is async, submits nothing or reads an unwritten temporary', async () => {
    const { scheduler, gpu } = setUp();
    await expectRejection(
      scheduler.record(async () => {}),
      'INVALID_ARGUMENT',
      /synchronous/,
    );
    await expectRejection(
      scheduler.record(() => Promise.resolve()),
      'INVALID_ARGUMENT',
      /synchronous/,
    );
    await expectRejection(
      scheduler.record(() => {}),
      'INVALID_ARGUMENT',
      /no task/,
    );
    const readsNothing = () => {
      using temporary = unwritten(scheduler);
      gpu.launch(add, one, temporary.readWrite(), 1);
    };
    await expectRejection(scheduler.record(readsNothing), 'UNINITIALIZED_DATA', /data #3/);
  });

  test('a body that throws, or waits for its stream', async () => {
    const { scheduler, gpu, x } = setUp();
    const recordBody = (body) =>
      scheduler.record(() => scheduler.on(device, { name: 'odd' }).run([x.read()], body));
    const cause = new Error('no');
    const thrower = () => {
      throw cause;
    };
    expect((await expectRejection(recordBody(thrower), 'TASK_FAILED', /Task #1 \('odd'\)/)).cause).toBe(
      cause,
    );
    const waiter = (_, { stream }) => void expect(() => cu.synchronize(stream)).toThrow();
    await expectRejection(recordBody(waiter), 'CUDA_ERROR', /Task #1 \('odd'\) failed under capture/);
    gpu.launch(add, one, x.readWrite(), 1);
    expect(await read(x)).toBe(1);
  });

  test('a task that a body submits', async () => {
    const { scheduler, gpu, x } = setUp();
    const submits = () => void gpu.launch(add, one, x.readWrite(), 1);
    await expectRejection(
      scheduler.record(() => gpu.run([], submits)),
      'TASK_FAILED',
      /Task #2 \('add'\) from within a body/,
    );
    expect(await read(x)).toBe(0);
  });

  test("a recorded task's own done", async () => {
    const { scheduler, gpu, x } = setUp();
    let task: Task;
    await scheduler.record(() => {
      task = gpu.launch(add, one, x.readWrite(), 1);
    });
    await expectRejection(task.done, 'INVALID_ARGUMENT', /graph\.launch\(\)\.done/);
  });
});

test('a poisoned input skips the whole launch, and the next one runs', async () => {
  const { scheduler, gpu, x, y } = setUp();
  const graph = await scheduler.record(() => {
    using token = scheduler.token();
    gpu.launch(step, one, y.write(), false, x.read(), 1, token.readWrite());
  });
  scheduler.on(host).run([x.write()], () => Promise.reject(new Error('no')));
  await expectRejection(graph.launch().done, 'DEPENDENCY_FAILED', /Task #2 \(a recorded graph\) was skipped/);
  await expectRejection(y.get(), 'DEPENDENCY_FAILED');
  x.set(Int32Array.of(1));
  graph.launch();
  expect(await read(y)).toBe(2);
});

test.each([
  ['its data', /data #1 .* is closed/, ({ x }) => x.close()],
  ['its partition', /partition was closed/, ({ partition }) => partition.close()],
  ['its kernel', /kernel 'add': it is closed/, ({ kernel }) => kernel.close()],
  ['the graph', /graph of 3 tasks: it is closed/, ({ graph }) => graph.close()],
])('closing %s refuses later launches, and a held one still runs', async (_, message, close) => {
  const kernel = await compileAdd();
  await using partition = await device.split([16, 'rest']);
  const { scheduler, x, y } = setUp();
  const [small, large] = partition.places.map((place) => scheduler.on(place));
  const graph = await scheduler.record(() => {
    using temporary = counter(scheduler, { fill: 2 });
    small.launch(kernel, one, x.readWrite(), 3);
    large.launch(step, one, y.write(), false, x.read(), 0);
    large.launch(step, one, y.readWrite(), true, temporary.read(), 0);
  });
  const gate = newGate();
  scheduler.on(host).run([x.readWrite()], () => gate.opened);
  graph.launch();
  const closed = close({ x, partition, kernel, graph });
  expectThrow(() => graph.launch(), 'CLOSED', message);
  gate.open();
  await closed;
  expect(await read(y)).toBe(95);
});

test('a partition that closes during the recording fails it, or the first launch', async () => {
  const partition = await device.split([16]);
  const { scheduler, x } = setUp();
  const recording = scheduler.record(() =>
    scheduler.on(partition.places[0]).launch(add, one, x.readWrite(), 1),
  );
  const launched = expectRejection(
    recording.then((graph) => graph.launch()),
    'CLOSED',
    /partition was closed/,
  );
  await Promise.all([partition.close(), launched]);
});

test("a graph that spans two places does not hold up either's own work", async () => {
  const places = await split([16, 'rest']);
  const { scheduler, x, y } = setUp();
  const latch = newLatch();
  const graph = await scheduler.record(() => {
    scheduler.on(places[0]).launch(add, one, x.readWrite(), 1);
    scheduler.on(places[1]).launch(hold, one, latch.address, x.readWrite());
  });
  await scheduler.on(places[0]).launch(add, one, y.readWrite(), 1).done;
  const launch = graph.launch();
  await scheduler.on(places[0]).launch(add, one, y.readWrite(), 1).done;
  expect(await isPending(launch.done)).toBe(true);
  latch.open();
  expect(await read(x)).toBe(2);
});

test('cached memory makes way for a recording, and what cannot fit is refused', async () => {
  const { scheduler, gpu } = setUp({ memoryLimit: 64 << 20 });
  const write = (mebibytes) => {
    const data = scheduler.data({ dtype: 'int32', shape: [mebibytes << 18] });
    gpu.launch(step, one, data.write(), false, null, 7);
    return data;
  };
  write(48).close();
  const outputs = [];
  (await scheduler.record(() => outputs.push(write(32)))).launch();
  expect(await outputs[0].get({ length: 1 })).toEqual(Int32Array.of(7));
  await expectRejection(
    scheduler.record(() => write(40)),
    'OUT_OF_MEMORY',
    /memoryLimit/,
  );
});
