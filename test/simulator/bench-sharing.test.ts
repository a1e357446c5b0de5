// The verdicts and the picture of the sections that share a device, on figures from a stand-in.
import { expect, test } from 'vitest';
import { idleShareOf } from '../../bench/harness/intervals.js';
import { measure } from '../../bench/harness/measure.js';
import type { Program } from '../../bench/harness/program.js';
import { BRIEF_SIZES, FULL_SIZES } from '../../bench/harness/sizes.js';
import { drawPicture } from '../../bench/picture/picture.js';
import { makeReport } from '../../bench/report/report.js';
import { SECTIONS } from '../../bench/sections/index.js';

function run(section, sizes, figuresOf) {
  const encode = ({ jobs }) =>
    jobs
      .map((job) => `${JSON.stringify({ contender: job.contender, name: job.name, ...figuresOf(job) })}\n`)
      .join('');
  const program: Program = { command: ['cat'], encode };
  const programs = new Map([
    ['ours', program],
    ['pytorch', program],
  ] as const);
  const results = measure(section, SECTIONS[section].plan(sizes), programs, sizes.rounds);
  return { ...makeReport(section, sizes, results), record: { gpu: 'No GPU', sizes, ...results } };
}

/** A row's milliseconds, bulk rate and error. */
const ROWS = {
  'job/ordinary': [0, 1000],
  'job/preemptible': [0, 960],
  'alone/20': [2],
  'preemption/20': [2.5, 840],
  'split-32/20': [2.5, 875],
  'split-64/20': [2.2, 600],
  'alone/100': [2],
  'preemption/100': [3, 648],
  'split-32/100': [5, 800],
  'split-64/100': [4, 540],
  'split-96/100': [1, 2000, 1],
};

function rowOf({ name, rounds, warmUpRounds }) {
  const [ms, bulkRate, error = 0] = ROWS[name] ?? [9, 950];
  const seconds = Array(rounds)
    .fill(ms / 1e3)
    .fill(1, 0, warmUpRounds);
  return { seconds, bulkRate, idleShare: name.endsWith('/20') ? 0.875 : 0.75, values: [error, 0] };
}

test('requests that overlap, or outlast the span, count once towards the busy time', () => {
  const requests = [
    [10, 30],
    [15, 20],
    [25, 40],
    [90, 120],
    [100, 130],
  ].map(([startMs, endMs]) => ({ startMs, endMs }));
  expect(idleShareOf(requests, { startMs: 0, endMs: 100 })).toBeCloseTo(0.6);
});

test('preemption is held against the best split that meets its p99, or else the nearest', () => {
  const { markdown, verdicts } = run('preemption', FULL_SIZES, rowOf);
  expect(markdown).toContain('| PyTorch graphs, a split at 96 SMs | 100 | **failed** |');
  expect(markdown).toContain('| execplace, preemption | 20 | 2.50 (2.50–2.50) / 2.50 (2.50–2.50) |');
  expect(markdown).not.toContain('not the full method');
  expect(verdicts.map(({ value }) => Number(value.toFixed(2)))).toEqual([1.25, 1, 0.96, 1.5, 0.9, 1.2, 0.96]);
  expect(verdicts.map(({ met }) => met)).toEqual([true, true, false, false, false, true, false]);
  expect(verdicts[5].name).toMatch(/none meets the p99.*64 SMs; only 2 of 3/);
});

test('the picture has a point for each row that gave right results', () => {
  const picture = drawPicture([run('preemption', FULL_SIZES, rowOf).record]);
  const labels = [...picture.matchAll(/>(preemption|priority|\d+ SMs)</g)].map(([, label]) => label);
  expect(labels.join()).toBe('preemption,priority,32 SMs,64 SMs,preemption,priority,32 SMs,64 SMs');
  expect(picture).not.toContain('NaN');
});

test('a brief run says that it is one, in its table and in its picture', () => {
  const { markdown, record } = run('preemption-kernels', BRIEF_SIZES, rowOf);
  for (const output of [markdown, drawPicture([record])]) expect(output).toContain('not the full method');
});

test('colocate is held against the layouts that meet its target, in each phase and throughout', () => {
  const fixed = (layout, low, high) => ({
    low: { layout, p99Ms: low[0], bulkRate: low[1] },
    high: { layout, p99Ms: high[0], bulkRate: high[1] },
  });
  const phase = (load, p99Ms, bulkRate, seconds) => ({
    load,
    layout: 'any',
    requestSeconds: [1e-3, p99Ms / 1e3, 2e-3],
    p99Ms,
    bulkRate,
    seconds,
    items: 700,
  });
  const colocation = {
    targetMs: 10,
    phases: [phase('low', 9, 100, 10), phase('high', 11, 50, 6), phase('low', 5, 80, 10)],
    fixed: [fixed('priority', [9, 100], [90, 90]), fixed('preemption', [4, 85], [8, 50])],
  };
  const { markdown, verdicts } = run('colocate', FULL_SIZES, ({ rounds }) => ({
    seconds: Array(rounds).fill(1),
    values: [0, 0],
    colocation,
  }));
  expect(markdown).toContain('| colocate, phase 2 | any | 400 | 11.0 (1.00–11.0) |');
  expect(verdicts.map(({ value }) => value)).toEqual([0.9, 1, 1.1, 1, 0.5, 0.8, 1.05]);
  expect(verdicts.map(({ met }) => met)).toEqual([true, true, false, true, true, false, true]);
});
