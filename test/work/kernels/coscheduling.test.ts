// Cooperative launches, clusters and occupancy.
import { ExecPlace, Kernel } from 'execplace';
import { describe, expect, test } from 'vitest';
import { hasPartitions, isSimulated, simulator } from '../../support/driver.js';
import {
  counter,
  expectRejection,
  expectThrow,
  host,
  newScheduler,
  read,
  split,
  untilReplayed,
} from '../../support/fixtures.js';
import { runProgram } from '../../support/program.js';

const device = ExecPlace.device(0);
const description = {
  name: 'meet',
  params: ['int32*', 'int32*', 'int32'],
  source: `// No block gets past the barrier until all have reached it. Each then adds how many it saw there.
  extern "C" __global__ void meet(int* arrived, int* total, int round) {
    if (threadIdx.x > 0) return;
    const int before = atomicAdd(arrived, 1) / gridDim.x * gridDim.x;
    while (atomicAdd(arrived, 0) < before + gridDim.x);
    atomicAdd(total, (atomicAdd(arrived, 0) - before) * round);
  }`,
};
const [meet, measureCluster] = await Promise.all([
  Kernel.compile(description),
  Kernel.compile({
    name: 'measureCluster',
    params: ['int32*', 'int32'],
    source: `extern "C" __global__ void measureCluster(int* total, int weight) {
      unsigned blocks = 1;
      #ifndef __EXECPLACE_HOST__
      asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
      #endif
      atomicAdd(total, blocks * weight);
    }`,
  }),
]);
const block = 1024;
const smallPlace = async () => (await split([8]))[0];

describe.skipIf(!hasPartitions)('occupancy', () => {
  test("follows the place's SMs, the block and the shared memory", async () => {
    const place = await smallPlace();
    const perSm = (where, options) => meet.occupancy(where, options) / where.smCount;
    expect([perSm(place, { block }), perSm(device, { block }), perSm(place, { block: [16, 16] })]).toEqual([
      2, 2, 8,
    ]);
    expect(perSm(place, { block: 32, sharedBytes: 150_000 })).toBe(1);
  });

  test('refuses bad input', async () => {
    expectThrow(() => meet.occupancy(host, { block }), 'INVALID_ARGUMENT', /must be a GPU place/);
    expectThrow(
      () => meet.occupancy(device, { block: 0 }),
      'INVALID_ARGUMENT',
      /occupancy of kernel 'meet'.*block.x/,
    );
    expectThrow(() => meet.occupancy(device, { block, grid: 1 }), 'INVALID_ARGUMENT', /grid/);
    const closed = await Kernel.compile(description);
    await closed.close();
    expectThrow(() => closed.occupancy(device, { block }), 'CLOSED');
  });

  test('is known at a device that is opened after the kernel is made', async () => {
    const printed = await runProgram(`
      const kernel = await Kernel.compile(${JSON.stringify(description)});
      const device = ExecPlace.device(0);
      print(kernel.occupancy(device, { block: 1024 }) / device.smCount);
      await kernel.close();`);
    expect(printed).toEqual([2]);
  });
});

describe.skipIf(!hasPartitions)('a cooperative launch', () => {
  /** Gives what launches the largest grid that fits, and what checks the total of all the launches so far. */
  function meeting(scheduler, place, options) {
    const [arrived, total, grid] = [counter(scheduler), counter(scheduler), meet.occupancy(place, { block })];
    const launch = (round) =>
      scheduler
        .on(place, options)
        .launch(meet, { grid, block, cooperative: true }, arrived.readWrite(), total.readWrite(), round);
    return { launch, check: async (rounds) => expect(await read(total)).toBe(grid * grid * rounds) };
  }

  test('has all of its blocks running at once, beside others of its kind', async () => {
    const [scheduler, place] = [newScheduler(), await smallPlace()];
    const meetings = [[place], [place, { priority: 1 }], [place, { preemptible: true }], [device]].map(
      ([where, options]) => meeting(scheduler, where, options),
    );
    for (const round of [1, 2]) for (const { launch } of meetings) launch(round);
    for (const { check } of meetings) await check(3);
  });

  test("may wait on a variable of the kernel's own", async () => {
    const source = `__device__ int own;\n${description.source.replaceAll('(arrived,', '(&own,')}`;
    const kernel = await Kernel.compile({ ...description, source });
    const scheduler = newScheduler();
    const [unused, total] = [counter(scheduler), counter(scheduler)];
    scheduler
      .on(device)
      .launch(kernel, { grid: 3, block: 1, cooperative: true }, unused.readWrite(), total.readWrite(), 1);
    expect(await read(total)).toBe(9);
    await kernel.close();
  });

  test('stays so in replay, as its arguments change', async () => {
    const scheduler = newScheduler();
    const { launch, check } = meeting(scheduler, await smallPlace());
    let [round, sum] = [0, 0];
    const rounds = () => {
      for (let i = 0; i < 8; i++) {
        sum += ++round % 7;
        launch(round % 7);
      }
    };
    for (const _ of [1, 2]) await untilReplayed(scheduler, 8, rounds);
    await check(sum);
  });

  test('stays so in a recording', async () => {
    const [scheduler, place] = [newScheduler(), await smallPlace()];
    const [a, b] = [meeting(scheduler, place), meeting(scheduler, place)];
    const graph = await scheduler.record(() => void [a.launch(1), b.launch(2)]);
    for (const _ of [1, 2]) graph.launch();
    await Promise.all([a.check(2), b.check(4)]);
  });

  test('that does not fit is refused with the size that would, and nothing else is harmed', async () => {
    const [scheduler, place] = [newScheduler(), await smallPlace()];
    const [x, y, most] = [counter(scheduler), counter(scheduler), 2 * place.smCount];
    const launchAt = (where, grid) => () =>
      scheduler.on(where).launch(meet, { grid, block, cooperative: true }, x.readWrite(), y.readWrite(), 1);
    const message = new RegExp(
      `its ${place.smCount} SMs at once, so it can have at most ${most} such blocks, but it has ${most + 2}`,
    );
    expectThrow(launchAt(place, [2, most / 2 + 1]), 'INVALID_ARGUMENT', message);
    expectThrow(launchAt([device, place], most + 2), 'INVALID_ARGUMENT', message);
    expectThrow(launchAt(host, 1), 'UNSUPPORTED', /cooperative needs a GPU place/);
    launchAt(place, 2)();
    expect(await read(y)).toBe(4);
  });

  test('is not taken for the ordinary launch before it', async () => {
    const [scheduler, place] = [newScheduler(), await smallPlace()];
    const [gpu, x, geometry] = [scheduler.on(place), counter(scheduler), { grid: 1000, block: 1 }];
    gpu.launch(measureCluster, geometry, x.readWrite(), 1);
    expectThrow(
      () => gpu.launch(measureCluster, { ...geometry, cooperative: true }, x.readWrite(), 1),
      'INVALID_ARGUMENT',
    );
  });
});

describe.skipIf(!hasPartitions)('clusters', () => {
  const geometry = { grid: [4, 4], block: 1, cluster: [2, 4] };
  // A simulated kernel cannot see its cluster.
  const each = isSimulated ? 16 : 16 * 8;

  test('reach a launch, a replay and a recording, at a device and in a partition', async () => {
    for (const place of [device, (await split([16]))[0]]) {
      const scheduler = newScheduler();
      const total = counter(scheduler);
      let sum = 0;
      const launch = (weight) =>
        scheduler.on(place).launch(measureCluster, geometry, total.readWrite(), weight);
      const round = () => {
        for (let i = 0; i < 8; i++) {
          const weight = 1 + (sum % 3);
          launch(weight);
          sum += weight;
        }
      };
      for (const _ of [1, 2]) await untilReplayed(scheduler, 8, round);
      (await scheduler.record(() => void launch(5))).launch();
      expect(await read(total)).toBe((sum + 5) * each);
    }
  });

  test.each([
    [{ cluster: 3 }, /grid must be a multiple of the cluster, \[3, 1, 1\]/],
    [{ cluster: [4, 4] }, /cluster must be at most 8 blocks/],
    [{ cluster: 0 }, /cluster.x/],
    [{ cooperative: true }, /With a cluster, cooperative/],
    [{ cluster: undefined, cooperative: 1 }, /cooperative must be/],
  ])('%j is refused', (change, message) => {
    const scheduler = newScheduler();
    const [gpu, total] = [scheduler.on(device), counter(scheduler)];
    gpu.launch(measureCluster, geometry, total.readWrite(), 1);
    expectThrow(
      () => gpu.launch(measureCluster, { ...geometry, ...change }, total.readWrite(), 1),
      'INVALID_ARGUMENT',
      message,
    );
  });
});

test.skipIf(!isSimulated).each([
  ['cuLaunchKernelEx', (launch) => launch().done],
  ['cuGraphKernelNodeSetAttribute', (launch, scheduler) => scheduler.record(() => void launch())],
  ['cuOccupancyMaxActiveBlocksPerMultiprocessor', async () => meet.occupancy(device, { block })],
])('a failing %s is reported', async (name, act) => {
  const scheduler = newScheduler();
  const launch = () =>
    scheduler
      .on(device)
      .launch(measureCluster, { grid: 2, block: 1, cluster: 2 }, counter(scheduler).readWrite(), 1);
  simulator.fail(name, 0, 999);
  await expectRejection(act(launch, scheduler), 'CUDA_ERROR', new RegExp(name));
});
