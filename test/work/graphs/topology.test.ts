import { Kernel } from 'execplace';
import { expect, test } from 'vitest';
import { topologyOf } from '../../../src/work/graphs/topology.js';
import {
  compileAdd,
  compileHold,
  counter,
  isPending,
  newLatch,
  newScheduler,
  one,
  read,
} from '../../support/fixtures.js';
import { device } from '../../support/fusion.js';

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

test('a graph runs more unrelated kernels at once than it has branches, and ends only with the slowest', async () => {
  const [add, hold] = await Promise.all([compileAdd(), compileHold()]);
  const scheduler = newScheduler();
  const gpu = scheduler.on(device);
  const [latch, last] = [newLatch(), newLatch()];
  const counters = Array.from({ length: 21 }, () => counter(scheduler));
  const graph = await scheduler.record(() => {
    for (const [at, x] of counters.entries())
      gpu.launch(hold, one, (at ? latch : last).address, x.readWrite());
    gpu.launch(open, one, latch.address);
    for (const x of counters.slice(1)) gpu.launch(add, one, x.readWrite(), 1);
  });
  const { done } = graph.launch();
  expect(await isPending(done)).toBe(true);
  last.open();
  expect(await Promise.all(counters.map(read))).toEqual(counters.map((_, at) => (at ? 2 : 1)));
});

const open = await Kernel.compile({
  name: 'release',
  params: ['uint64'],
  source: 'extern "C" __global__ void release(volatile int* latch) { *latch = 1; }',
});
