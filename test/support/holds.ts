// Preemptible work, and the urgent work that holds it: a kernel that spins until its latch opens.
import { ExecPlace } from 'execplace';
import { expect } from 'vitest';
import {
  compileAdd,
  compileHold,
  counter,
  isPending,
  newLatch,
  newScheduler,
  one,
  until,
} from './fixtures.js';
import { range } from './pipelines.js';

export const device = ExecPlace.device(0);
export const [add, hold] = await Promise.all([compileAdd(), compileHold()]);
/** Loading a kernel waits for the device, so each executor has run one before anything is held. */
export async function warm(scheduler, options, place = device) {
  const executor = scheduler.on(place, options);
  await executor.launch(add, one, counter(scheduler).readWrite(), 0).done;
  return executor;
}

/** Resolves once the executor's lane has a kernel that runs until the latch opens. */
export async function occupy(scheduler, executor) {
  const [latch, x] = [newLatch(), counter(scheduler)];
  const { done } = executor.launch(add, one, x.readWrite(), 0);
  executor.launch(hold, one, latch.address, x.readWrite());
  await done;
  return latch;
}

/** A scheduler with a bulk executor that is held, by another scheduler's work of this priority. */
export async function held({
  priority = 1,
  bulkPriority = 0,
  place = device,
  options = {},
  others = [],
} = {}) {
  const [scheduler, other] = [newScheduler(options), newScheduler()];
  const bulk = await warm(scheduler, { priority: bulkPriority, preemptible: true }, place);
  const urgent = await warm(scheduler, { priority });
  for (const each of others) await warm(scheduler, {}, each);
  const x = counter(scheduler);
  await bulk.launch(add, one, x.readWrite(), 0).done;
  const latch = await occupy(other, await warm(other, { priority }));
  return { scheduler, other, bulk, urgent, latch, x };
}

/** A counter that is on the device already, so that its next launch is a single operation. */
export async function resident(scheduler, executor) {
  const x = counter(scheduler);
  await executor.launch(add, one, x.readWrite(), 0).done;
  return x;
}

/** Launches that make a batch so long that its operations have no events of their own. */
export const longChain = (executor, x, ...others) =>
  range(20).map(() => executor.launch(add, one, x.readWrite(), 1, ...others));

export async function expectHeld(scheduler, promise) {
  await until(() => scheduler.stats().preemptions > 0);
  expect(await isPending(promise)).toBe(true);
}
