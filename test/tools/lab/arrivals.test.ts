import { expect, onTestFinished, test } from 'vitest';
import { Arrivals, dueTimes } from '../../../src/tools/lab/arrivals.js';
import { runProgram } from '../../support/program.js';

async function start() {
  const arrivals = await Arrivals.start();
  onTestFinished(() => arrivals.close());
  return arrivals;
}

test('the gaps are exponential, and follow from the seed', () => {
  const plan = { perSecond: 500, count: 20_000, seed: 1 };
  const times = dueTimes(plan);
  const gaps = times.map((due, index) => due - (times[index - 1] ?? 0));
  expect(times.at(-1) / plan.count).toBeCloseTo(2, 1);
  expect(gaps.filter((gap) => gap > 2).length / plan.count).toBeCloseTo(1 / Math.E, 1);
  expect(dueTimes(plan)).toEqual(times);
  expect(dueTimes({ ...plan, seed: 2 })[0]).not.toBe(times[0]);
});

test('each arrival comes once and in order, stamped before it is seen', async () => {
  const arrivals = await start();
  const stamps = [process.hrtime.bigint()];
  await arrivals.run({ perSecond: 10_000, count: 100, seed: 1 }, (stamp) => stamps.push(stamp));
  stamps.push(process.hrtime.bigint());
  expect(stamps).toHaveLength(102);
  expect(stamps).toEqual(stamps.toSorted((a, b) => Number(a - b)));
});

test('stop() ends a run, and the next one is whole', async () => {
  const arrivals = await start();
  let seen = 0;
  await arrivals.run({ perSecond: 1000, count: 1e5, seed: 1 }, () => ++seen === 3 && arrivals.stop());
  expect(seen).toBe(3);
  await arrivals.run({ perSecond: 1000, count: 5, seed: 1 }, () => seen++);
  expect(seen).toBe(8);
});

test('it works from the built package, and lets the process end', async () => {
  const printed = await runProgram(`
    import { Arrivals } from './dist/src/tools/lab/arrivals.js';
    const arrivals = await Arrivals.start();
    await arrivals.run({ perSecond: 1000, count: 2, seed: 1 }, (stamp) => print(typeof stamp));
    await arrivals.close();`);
  expect(printed).toEqual(['bigint', 'bigint']);
});
