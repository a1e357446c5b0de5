import { Kernel } from 'execplace';
import koffi from 'koffi';
import { expect, test } from 'vitest';
import { topologyOf } from '../../../src/work/graphs/topology.js';
import { isSimulated, simulator } from '../../support/driver.js';
import {
  counter,
  expectRejection,
  isPending,
  newLatch,
  newScheduler,
  one,
  read,
  until,
} from '../../support/fixtures.js';
import { add, device, hold } from '../../support/holds.js';

const place = {};
const kernel = (facts = {}, geometry = {}) => ({ place, launch: { kernel: facts, geometry } });
const [plain, generated] = [kernel(), kernel({ awaitsPredecessor: true })];

const edgesOf = (nodes, dependencies, width, shape = 'whole') =>
  topologyOf(nodes, dependencies, width, shape).predecessors.map(({ nodes, lastEdge }) =>
    `${nodes} ${lastEdge === 'full' ? '' : lastEdge}`.trim(),
  );

test('unrelated kernels on a branch only start in order, so that order implies no dependency', () => {
  const chains = [[], [], [0], [1]];
  const nodes = chains.map(() => plain);
  expect(edgesOf(nodes, chains, 1)).toEqual(['', '0 launch order', '0,1 launch order', '1,2 launch order']);
  expect(edgesOf(nodes, chains, 2)).toEqual(['', '', '0', '1']);
  expect(edgesOf(nodes, chains, 1, 'cut')).toEqual(['', '0', '1', '2']);
});

test('copies, cooperative launches and clusters have full edges', () => {
  for (const other of [{ place }, kernel({}, { isCooperative: true }), kernel({}, { cluster: [2, 1, 1] })])
    expect(edgesOf([plain, other, plain], [[], [], []], 1)).toEqual(['', '0', '1']);
});

test("an edge is programmatic if it is a generated kernel's only one, from another at its place", () => {
  const chain = [[], [0], [1], [2]];
  expect(edgesOf([generated, generated, plain, generated], chain, 4)).toEqual([
    '',
    '0 programmatic',
    '1',
    '2',
  ]);
  expect(edgesOf([generated, { ...generated, place: {} }], [[], [0]], 4)).toEqual(['', '0']);
  expect(edgesOf([generated, generated, generated], [[], [], [0, 1]], 4)).toEqual(['', '', '1,0']);
  expect(edgesOf([generated, generated], [[], [0]], 4, 'cut')).toEqual(['', '0']);
  expect(edgesOf([plain, generated, generated], [[], [0], [1]], 4, 'loop')).toEqual([
    '',
    '',
    '1 programmatic',
  ]);
});

const mark = await Kernel.compile({
  name: 'mark',
  params: ['uint64'],
  source: 'extern "C" __global__ void mark(volatile int* flag) { *flag = 1; }',
});

test('a graph runs more unrelated kernels at once than it has branches, and ends only with the slowest', async () => {
  const scheduler = newScheduler();
  const gpu = scheduler.on(device);
  const [slowest, others, marked] = [newLatch(), newLatch(), newLatch()];
  const counters = Array.from({ length: 21 }, () => counter(scheduler));
  const graph = await scheduler.record(() => {
    for (const [at, x] of counters.entries())
      gpu.launch(hold, one, (at ? others : slowest).address, x.readWrite());
    gpu.launch(mark, one, marked.address);
    for (const x of counters.slice(1)) gpu.launch(add, one, x.readWrite(), 1);
  });
  const { done } = graph.launch();
  await until(() => new Int32Array(koffi.view(marked.address, 4))[0]);
  others.open();
  expect(await isPending(done)).toBe(true);
  slowest.open();
  expect(await Promise.all(counters.map(read))).toEqual(counters.map((_, at) => (at ? 2 : 1)));
});

test.runIf(isSimulated)('a recording fails if the driver refuses such an edge', async () => {
  const scheduler = newScheduler();
  const submit = () => {
    for (let count = 0; count < 5; count++)
      scheduler.on(device).launch(add, one, scheduler.data({ dtype: 'int32', shape: [1] }).write(), 1);
  };
  simulator.fail('cuGraphAddDependencies', 0, 999);
  await expectRejection(scheduler.record(submit), 'CUDA_ERROR', /cuGraphAddDependencies/);
});
