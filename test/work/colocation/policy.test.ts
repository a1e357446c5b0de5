// All the latencies and throughputs here are synthetic, and so is the clock: see synthetic-card.ts.
import { describe, expect, test } from 'vitest';
import { LayoutModel } from '../../../src/work/colocation/layout-model.js';
import { LayoutPolicy } from '../../../src/work/colocation/policy.js';
import { fixedAt, LAYOUTS, SyntheticCard } from './synthetic-card.js';

const SEEDS = [1, 2, 3];

function start(targetMs, seed) {
  const policy = new LayoutPolicy(LAYOUTS.length, targetMs, 0);
  return { policy, card: new SyntheticCard(policy, seed) };
}

const fixedRuns = (rate) => LAYOUTS.map((_, layout) => new SyntheticCard(fixedAt(layout), 9).run(60, rate));

const bestFixed = (targetMs, rate) =>
  Math.max(...fixedRuns(rate).map(({ p99, throughput }) => (p99 <= targetMs ? throughput : 0)));

describe.each(SEEDS)('with seed %i', (seed) => {
  test.each([
    [20, 4, 'preemption'],
    [20, 10, 'priority'],
    [100, 4.2, 'preemption'],
    [200, 7.8, '64 + 68'],
    [300, 12.5, '64 + 68'],
    [500, 30, 'preemption'],
  ])(
    'at %i requests a second and %f ms, it settles in 6 s, but for one more trial, on %s',
    (rate, targetMs, name) => {
      const { policy, card } = start(targetMs, seed);
      card.run(6, rate);
      const { p99, throughput, visited } = card.run(20, rate);
      expect([visited.at(-1), policy.meetsTarget]).toEqual([name, true]);
      expect(visited.length).toBeLessThanOrEqual(3);
      expect(p99).toBeLessThanOrEqual(targetMs);
      expect(throughput).toBeGreaterThan(0.95 * bestFixed(targetMs, rate));
    },
  );

  test('it follows a load that goes low, high and low, and beats any one layout', () => {
    const [targetMs, rates] = [12.5, [20, 300, 20]];
    const { card } = start(targetMs, seed);
    let total = 0;
    for (const rate of rates) {
      const [settling, settled] = [card.run(5, rate), card.run(15, rate)];
      expect(settled.p99).toBeLessThanOrEqual(targetMs);
      expect(settled.throughput).toBeGreaterThan(0.95 * bestFixed(targetMs, rate));
      total += (5 * settling.throughput + 15 * settled.throughput) / 20;
    }
    const phases = rates.map(fixedRuns);
    const totals = LAYOUTS.map((_, layout) => phases.map((runs) => runs[layout]))
      .filter((runs) => runs.every(({ p99 }) => p99 <= targetMs))
      .map((runs) => runs.reduce((sum, { throughput }) => sum + throughput, 0));
    expect(totals).toHaveLength(2);
    expect(total).toBeGreaterThan(Math.max(...totals));
  });

  test('it leaves a split once the requests stop', () => {
    const { card } = start(12.5, seed);
    expect(card.run(8, 300).visited.at(-1)).toBe('64 + 68');
    expect(card.run(8, 0).visited.at(-1)).toBe('priority');
  });

  test('it seldom moves when a layout is right at the target', () => {
    const { card } = start(fixedRuns(300)[4].p99, seed);
    card.run(5, 300);
    expect(card.run(24, 300).visited.length).toBeLessThanOrEqual(5);
  });

  test('it reports that no layout meets the target, uses the quickest, and recovers', () => {
    const { policy, card } = start(4, seed);
    card.run(3, 300);
    expect([card.run(10, 300).visited, policy.meetsTarget]).toEqual([['preemption'], false]);
    card.run(6, 20);
    expect(policy.meetsTarget).toBe(true);
  });

  test('its retrials keep the p99 within the target', () => {
    const { card } = start(5, seed);
    card.run(5, 100);
    const { p99, visited } = card.run(130, 100);
    expect(visited).toContain('priority');
    expect(visited.filter((name) => name === 'priority').length).toBeLessThanOrEqual(2);
    expect(p99).toBeLessThanOrEqual(5);
  });

  test('a retrial finds a layout that has become better', () => {
    const { card } = start(5, seed);
    card.run(5, 100);
    Object.assign(card.layouts[1], { p50: 1.2, p99: 1.4 });
    card.run(125, 100);
    expect(card.run(20, 100).throughput).toBeGreaterThan(12_000);
  });

  test('it leaves a layout in which the requests have become slower', () => {
    const { card } = start(10, seed);
    card.run(10, 20);
    Object.assign(card.layouts[1], { p50: 12, p99: 13 });
    expect(card.run(2, 20).visited).toEqual(['priority', 'preemption']);
  });

  test('one long pause does not make it move', () => {
    const { card } = start(10, seed);
    card.run(6, 20);
    card.pause = 30;
    expect(card.run(5, 20).visited).toEqual(['priority']);
  });
});

test('it tries nothing until requests come', () => {
  expect(start(10, 1).card.run(10, 0).visited).toEqual(['preemption']);
});

test('it starts no retrial while many requests are late', () => {
  const policy = new LayoutPolicy(2, 5, 0);
  const layouts = new Set();
  for (let request = 0, layout = 0; request < 10_000; request++) {
    const now = 10 * request;
    policy.addRequest(layout, now, now + (layout === 1 || request % 125 === 124 ? 6 : 1));
    policy.addBulkWork(layout, 1, now, now + 10);
    layout = policy.decide(now + 10);
    if (request > 500) layouts.add(layout);
  }
  expect([...layouts]).toEqual([0]);
});

test('a prediction ignores cold requests, and queues those that come together', () => {
  const model = new LayoutModel();
  for (const ms of [200, 200, 200, 2, 2]) model.addServiceTime(ms);
  expect(model.predictP99([0])).toBeUndefined();
  model.addServiceTime(2);
  expect([[], [0, 10, 20], [0, 1, 1, 20]].map((arrivals) => model.predictP99(arrivals))).toEqual([2, 2, 5]);
});
