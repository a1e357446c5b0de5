// Missing, old and failing drivers, as the simulator plays them.
import { describe, expect, test } from 'vitest';
import { runProgram } from '../support/program.js';

const USE_PARTITION = `
  const add = await compileAdd();
  const scheduler = new Scheduler();
  const x = counter(scheduler);
  scheduler.on(ExecPlace.device(0)).launch(add, one, x.readWrite(), 1);
  print(await failureOf(async () => {
    const [green] = (await ExecPlace.device(0).split([16])).places;
    scheduler.on(green).launch(add, one, x.readWrite(), green.smCount);
  }) ?? 'split');
  print([ExecPlace.device(0).smCount, (await x.get())[0]]);`;

test('with no device, the host place works and the rest says so', async () => {
  const printed = await runProgram(
    `const scheduler = new Scheduler();
    const x = scheduler.data(Int32Array.of(1));
    scheduler.on(ExecPlace.host()).launch(await compileAdd(), one, x.readWrite(), 2);
    print([ExecPlace.deviceCount(), memoryTypeOf(64n), (await x.get())[0]]);
    print(await failureOf(() => ExecPlace.device(0)));
    print(await failureOf(() => Kernel.compile({ name: 'k', params: [], source: 'nonsense' })));
    await scheduler.close();`,
    { EXECPLACE_DRIVER: 'cuda', CUDA_VISIBLE_DEVICES: '' },
  );
  expect(printed).toEqual([
    [0, 'non-cuda', 3],
    expect.stringMatching(/^NO_DEVICE .*EXECPLACE_DRIVER=simulator/),
    expect.stringMatching(/^COMPILE_FAILED [\s\S]*nonsense/),
  ]);
});

test('an unknown EXECPLACE_DRIVER is an error, and not a missing GPU', async () => {
  const printed = await runProgram('print(await failureOf(ExecPlace.deviceCount))', {
    EXECPLACE_DRIVER: 'sim',
  });
  expect(printed).toEqual(["INVALID_ARGUMENT EXECPLACE_DRIVER must be 'cuda' or 'simulator', not 'sim'"]);
});

describe('an old driver loses only what it lacks', () => {
  test('green contexts', async () => {
    const EXECPLACE_SIMULATOR_WITHOUT = [
      'cuCtxGetDevResource,cuDevSmResourceSplitByCount,cuDevResourceGenerateDesc,cuGreenCtxCreate,cuGreenCtxDestroy',
      'cuCtxFromGreenCtx,cuGreenCtxStreamCreate,cuStreamGetGreenCtx,cuKernelGetParamInfo,cuFuncLoad',
    ].join();
    expect(await runProgram(USE_PARTITION, { EXECPLACE_SIMULATOR_WITHOUT })).toEqual([
      expect.stringMatching(/^UNSUPPORTED Cannot split device 0.*needs CUDA 12.4/),
      [132, 1],
    ]);
    const colocate = `const { layouts } = await new Scheduler().colocate(ExecPlace.device(0), { p99Ms: 5 });
      print(layouts.map(({ kind }) => kind));`;
    expect(await runProgram(colocate, { EXECPLACE_SIMULATOR_WITHOUT })).toEqual([['preemption', 'priority']]);
  });

  test('conditional nodes', async () => {
    const printed = await runProgram(
      `const [add, scheduler] = [await compileAdd(), new Scheduler()];
      const x = counter(scheduler);
      const submit = () => scheduler.on(ExecPlace.device(0)).launch(add, one, x.readWrite(), 1);
      print(await failureOf(() => scheduler.record(submit, { times: 2 })));
      (await scheduler.record(submit)).launch();
      print((await x.get())[0]);`,
      { EXECPLACE_SIMULATOR_WITHOUT: 'cuGraphConditionalHandleCreate,cuGraphAddNode' },
    );
    expect(printed).toEqual([expect.stringMatching(/^UNSUPPORTED .*needs CUDA 12.3/), 1]);
  });

  test('cuGreenCtxStreamCreate, for which a plain stream stands in', async () => {
    const env = { EXECPLACE_SIMULATOR_WITHOUT: 'cuGreenCtxStreamCreate' };
    expect(await runProgram(USE_PARTITION, env)).toEqual(['split', [132, 17]]);
  });
});

const SIMULATOR = "(await import('koffi')).default.load('build/Release/libexecplace_simulator.so')";

test.each([
  ['NVLINK_UNCORRECTABLE', 220],
  ['MPS_CLIENT_TERMINATED', 810],
  ['EXTERNAL_DEVICE', 911],
])('CUDA_ERROR_%s is a fault of the device', async (_, result) => {
  const printed = await runProgram(`
    ${SIMULATOR}.func('void execplaceSimulatorFail(str, int, int)')('cuMemsetD32Async', 0, ${result});
    const scheduler = new Scheduler();
    print(await failureOf(() => scheduler.on(ExecPlace.device(0)).run([counter(scheduler).read()], () => {}).done));`);
  expect(printed).toEqual([expect.stringMatching(/^DEVICE_FAULT /)]);
});

test("a size that the driver cannot cut is the caller's error", async () => {
  const printed = await runProgram(`
    const device = ExecPlace.device(0);
    device.splitLimits;
    ${SIMULATOR}.func('void execplaceSimulatorFail(str, int, int)')('cuDevSmResourceSplitByCount', 0, 915);
    print(await failureOf(() => device.split([130])));`);
  expect(printed).toEqual([expect.stringMatching(/^INVALID_ARGUMENT .*for the request of 130/)]);
});

test('managed memory is refused where the host may not touch it while kernels run', async () => {
  const printed = await runProgram(`
    ${SIMULATOR}.func('void execplaceSimulatorShareManagedMemory(int)')(0);
    const [add, scheduler] = [await compileAdd(), new Scheduler()];
    const addAt = (at) => scheduler.on(ExecPlace.device(0)).launch(add, one, counter(scheduler).readWrite(at), 1).done;
    print([await failureOf(() => addAt(DataPlace.managed())), await failureOf(() => addAt(DataPlace.device(0)))]);`);
  expect(printed).toEqual([[expect.stringMatching(/^UNSUPPORTED .*cannot share managed memory/), null]]);
});

test("host memory is refused to a kernel whose device cannot use the host's addresses", async () => {
  const printed = await runProgram(`
    ${SIMULATOR}.func('void execplaceSimulatorReachRegisteredMemory(int)')(0);
    const [add, scheduler] = [await compileAdd(), new Scheduler()];
    const addAt = (at) => scheduler.on(ExecPlace.device(0)).launch(add, one, scheduler.data(Int32Array.of(1)).readWrite(at), 1).done;
    print([await failureOf(() => addAt(DataPlace.host())), await failureOf(() => addAt(DataPlace.device(0)))]);`);
  expect(printed).toEqual([[expect.stringMatching(/^UNSUPPORTED .*Leave the data place out/), null]]);
});

test('device 0 gets no context when only device 1 is used: here, in a Worker and in finalizers', async () => {
  const printed = await runProgram(`
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    import koffi from 'koffi';
    const use = async () => {
      const add = await compileAdd();
      const scheduler = new Scheduler();
      const x = scheduler.data(new Int32Array(1));
      const { places: [green] } = await ExecPlace.device(1).split([8], { overlap: true });
      scheduler.on(ExecPlace.host()).run([x.readWrite(DataPlace.managed())], ([values]) => values.fill(1));
      scheduler.on(green).launch(add, { grid: 1, block: 1 }, x.readWrite(), 1);
      console.log((await x.get())[0]);
      return scheduler;
    };
    await (await use()).close();
    const source = "import { DataPlace, ExecPlace, Kernel, Scheduler } from 'execplace';";
    await once(new Worker(source + \`const compileAdd = \${compileAdd}; await (\${use})();\`, { eval: true }), 'exit');
    gc();

    const simulator = koffi.load('build/Release/libexecplace_simulator.so');
    const live = simulator.func('int64_t execplaceSimulatorLive(str)');
    while (live('allocations') > 0 || live('greenContexts') > 1) await new Promise((resolve) => setTimeout(resolve, 5, gc()));
    const stateOf = (device, isActive = new Int32Array(1)) => {
      simulator.func('int cuDevicePrimaryCtxGetState(int, void*, void*)')(device, new Uint32Array(1), isActive);
      return isActive[0];
    };
    print([stateOf(0), stateOf(1)]);`);
  expect(printed).toEqual([2, 2, [0, 1]]);
});

test('with waits left out on purpose, the simulator reports the race', async () => {
  const program = (ignoreWaits) => `
    import koffi from 'koffi';
    const simulator = koffi.load('build/Release/libexecplace_simulator.so');
    const { places } = await ExecPlace.device(0).split([8, 8]);
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const x = counter(scheduler);
    simulator.func('void execplaceSimulatorIgnoreWaits(int)')(${ignoreWaits});
    // Silences the simulator's report. With no descriptor 2 at all, koffi hangs at exit on Node.js 26.
    const { closeSync, openSync } = await import('node:fs');
    closeSync(2);
    openSync('/dev/null', 'w');
    for (let i = 0; i < 200; i++) scheduler.on(places[i % 2]).launch(add, one, x.readWrite(), 1);
    print(await x.get().then(([value]) => value, (error) => error.code));
    print(simulator.func('str execplaceSimulatorTakeViolations()')());`;
  expect(await runProgram(program(0))).toEqual([200, '']);
  expect(await runProgram(program(1))).toEqual([
    'DEVICE_FAULT',
    // The fill and the get race too, and any pair may be the first to run.
    expect.stringMatching(/^race: .*writes .*nothing to order them/),
  ]);
});
