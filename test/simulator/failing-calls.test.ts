// Fails the driver calls of a mixed workload one at a time. By default it is a sample of each function's calls, and
// EXECPLACE_TEST_SCALE=100 fails them all. A leak can spoil the trials after it, so the first fault is the one to read.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { trial } from '../support/failing-calls/trial.js';
import { runProgram } from '../support/program.js';
import { scale, scaled } from '../support/trials.js';

const SAMPLE = scaled(6);
/** A lane polls thousands of times, and how often depends on the clock. */
const MOST_POLLS = 100;

const [OUT_OF_MEMORY, UNKNOWN] = [2, 999];
const ALLOCATING = /Alloc|Create|Register|Load$|LoadData|GetFunction|Instantiate|GraphAdd/;

const abi = readFileSync(new URL('../../native/driver/cuda_abi.h', import.meta.url), 'utf8');
const NAMES = Array.from(abi.matchAll(/X\((cu\w+),/g), ([, name]) => name);

/** A process makes these calls once, so each of their failures needs a new one. */
const AT_STARTUP = [
  'cuInit',
  'cuDriverGetVersion',
  'cuDeviceGetCount',
  'cuDeviceTotalMem',
  'cuDevicePrimaryCtxRetain',
];
/** The first only describes, three follow another call's failure, and the last needs a recorded task with no work. */
const UNREACHED = [
  'cuDeviceGetName',
  'cuGetErrorName',
  'cuGetErrorString',
  'cuEventSynchronize',
  'cuGraphAddEmptyNode',
];
/** versions.test.ts, peers.test.ts, coscheduling.test.ts, modules.test.ts, capture.test.ts and topology.test.ts make these fail. */
const ELSEWHERE = [
  'cuDevSmResourceSplit',
  'cuDeviceCanAccessPeer',
  'cuCtxEnablePeerAccess',
  'cuLaunchKernelEx',
  'cuGraphKernelNodeSetAttribute',
  'cuOccupancyMaxActiveBlocksPerMultiprocessor',
  'cuLibraryGetGlobal',
  'cuGraphGetNodes',
  'cuGraphGetEdges',
  'cuGraphClone',
  'cuGraphNodeFindInClone',
  'cuGraphDestroyNode',
  'cuGraphAddDependencies',
];

// The first run opens the device's place, whose streams last as long as the process.
const first = await trial(NAMES);
const clean = await trial(NAMES);
const reached = NAMES.filter((name) => clean.calls.get(name) > 0);

/** Spread evenly, from the first call to the last. */
function skipsFor(name) {
  const calls = clean.calls.get(name);
  const count = Math.min(calls, SAMPLE, name === 'cuEventQuery' ? MOST_POLLS : Infinity);
  return Array.from({ length: count }, (_, i) => Math.round((i * (calls - 1)) / Math.max(count - 1, 1)));
}

test('with no failure, the workload is right, replays, evicts and reaches every driver function', () => {
  expect(first.faults.filter((fault) => !fault.endsWith('streams leaked'))).toEqual([]);
  expect(clean.faults).toEqual([]);
  expect(clean.stats.evictions).toBeGreaterThan(0);
  expect(clean.calls.get('cuGraphExecKernelNodeSetParams')).toBeGreaterThan(0);
  expect(
    NAMES.filter((name) => ![...reached, ...AT_STARTUP, ...UNREACHED, ...ELSEWHERE].includes(name)),
  ).toEqual([]);
});

test.for(reached)(
  'a failing %s gives right results or typed errors, and leaks nothing',
  { timeout: 60_000 * Math.max(scale, 1) },
  async (name, { annotate }) => {
    const results = ALLOCATING.test(name) ? [UNKNOWN, OUT_OF_MEMORY] : [UNKNOWN];
    const failures = skipsFor(name).flatMap((skip) => results.map((result) => ({ name, skip, result })));
    let [struck, reported] = [0, 0];
    for (const failure of failures) {
      const { faults, hasStruck, errorCount } = await trial(NAMES, failure);
      expect(faults, `call ${failure.skip} gave ${failure.result}`).toEqual([]);
      struck += Number(hasStruck);
      reported += Number(errorCount > 0);
    }
    expect(struck).toBeGreaterThan(0);
    await annotate(`${struck} of ${failures.length} failures struck, and ${reported} led to errors`);
  },
);

test.each(AT_STARTUP)(
  'a failing %s at the start of a process gives the result or a typed error',
  async (name) => {
    const [{ outcome, calls }] = await runProgram(`
    import { ExecPlaceError } from 'execplace';
    import koffi from 'koffi';
    const simulator = koffi.load('build/Release/libexecplace_simulator.so');
    simulator.func('void execplaceSimulatorFail(str, int, int)')('${name}', 0, ${UNKNOWN});
    const scheduler = new Scheduler();
    const run = async () => {
      const x = scheduler.data({ dtype: 'int32', shape: [1], fill: 7 });
      scheduler.on(ExecPlace.device(0)).run([x.readWrite()], () => {});
      return (await x.get())[0];
    };
    const outcome = await run().catch((error) => error instanceof ExecPlaceError ? error.message : false);
    await scheduler.close();
    print({ outcome, calls: Number(simulator.func('int64_t execplaceSimulatorCalls(str)')('${name}')) });
  `);
    expect(calls).toBeGreaterThan(0);
    expect(outcome).toBeOneOf([7, expect.stringContaining(`${name} failed`)]);
  },
);
