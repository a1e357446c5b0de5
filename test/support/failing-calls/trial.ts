// One run of the workload with one call failing, and all that was amiss in it.
import { setTimeout } from 'node:timers/promises';
import { ExecPlaceError } from 'execplace';
import { census, cu, simulator } from '../driver.js';
import { openNeighbour } from './neighbour.js';
import { runWorkload } from './workload.js';

const HANG_MS = 20_000;
/** Some handles are dropped on a thread of their own, shortly after their close. */
const LEAK_MS = 1000;

/**
 * What is lost if this call fails: its own handle, and those that the simulator refuses to destroy while that one
 * lives. The refusals are violations, which are excused too.
 */
const LOSSES = {
  cuGreenCtxDestroy: { most: { greenContexts: 1 } },
  cuStreamDestroy: { most: { streams: 1, greenContexts: 1 }, refusal: /^live streams: .* before 1 of/ },
  cuEventDestroy: { most: { events: 1 } },
  cuLibraryUnload: { most: { libraries: 1 } },
  cuMemFree: { most: { allocations: 1 } },
  cuMemHostUnregister: { most: { pinnedRanges: 1 } },
  // A loop's body is a graph too, and it has the kernel that steers it.
  cuGraphDestroy: { most: { graphs: 2 } },
  cuGraphExecDestroy: {
    most: { graphExecs: 1, libraries: 2, greenContexts: 2 },
    refusal: /^live graphs: .* before 1 of|^library in use: .* an executable graph/,
  },
};

async function leaksSince(before, most = {}) {
  const find = () =>
    census().flatMap(([kind, live], index) => {
      const extra = live - before[index][1];
      return extra >= 0 && extra <= (most[kind] ?? 0) ? [] : `${extra} ${kind} leaked`;
    });
  const deadline = performance.now() + LEAK_MS;
  while (find().length > 0 && performance.now() < deadline) await setTimeout(1);
  return find();
}

async function withinTime(work, outcome) {
  const timer = new AbortController();
  const hang = setTimeout(HANG_MS, undefined, { signal: timer.signal }).then(() => {
    throw new Error(`It hangs at ${outcome.at}`);
  });
  await Promise.race([work, hang]).finally(() => timer.abort());
}

/** With no `failure`, it is a clean run. `names` are the functions whose calls are counted. */
export async function trial(names, failure = undefined) {
  const before = census();
  const neighbour = openNeighbour();
  const outcome = { at: '', errors: [], wrong: [], stats: undefined };
  const callsBefore = names.map((name) => simulator.calls(name));
  const planned = failure && simulator.calls(failure.name) + failure.skip;
  if (failure) simulator.fail(failure.name, failure.skip, failure.result);

  const faults = [];
  await withinTime(runWorkload(neighbour, outcome), outcome).catch((error) => faults.push(String(error)));

  // Threads make the number of some calls vary. A failure that was not reached is replaced by success.
  const hasStruck = failure !== undefined && simulator.calls(failure.name) > planned;
  if (failure && !hasStruck) simulator.fail(failure.name, planned - simulator.calls(failure.name), 0);
  const calls = new Map(names.map((name, index) => [name, simulator.calls(name) - callsBefore[index]]));

  if (cu.current() !== 0n) faults.push('a context was left current');
  while (cu.current() !== 0n) cu.pop();
  neighbour.close();

  for (const { at, error } of outcome.errors) {
    if (!hasStruck || !(error instanceof ExecPlaceError)) faults.push(`${at} threw ${error}`);
  }
  const { most, refusal } = (hasStruck && LOSSES[failure.name]) || {};
  faults.push(...outcome.wrong, ...(await leaksSince(before, most)));
  const violations = simulator.takeViolations().split('\n');
  faults.push(...violations.filter((line) => line && !refusal?.test(line)));
  return { faults, hasStruck, calls, stats: outcome.stats, errorCount: outcome.errors.length };
}
