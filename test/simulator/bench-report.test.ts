import { expect, test } from 'vitest';
import type { ProgramName } from '../../bench/harness/contenders.js';
import { measure } from '../../bench/harness/measure.js';
import type { Program } from '../../bench/harness/program.js';
import type { Batch } from '../../bench/harness/protocol.js';
import { iteratedDiagonal, stagedPeriod } from '../../bench/harness/references.js';
import { CHECK_SIZES } from '../../bench/harness/sizes.js';
import { percentileCell } from '../../bench/report/percentiles.js';
import { makeReport } from '../../bench/report/report.js';
import { batching } from '../../bench/sections/batching.js';
import { fusion } from '../../bench/sections/fusion.js';
import { growth } from '../../bench/sections/growth.js';
import { models } from '../../bench/sections/models.js';
import { poisson } from '../../bench/sections/poisson.js';

/** A system whose contenders take these seconds a round. One that is not listed stops an iteration short. */
function standIn(secondsOf: Record<string, number>): Program {
  const encode = ({ jobs }: Batch) =>
    jobs
      .map(({ contender, name, rounds, work }) => {
        if (work.kind !== 'poisson') throw new Error(`A ${work.kind} job was not expected`);
        const roundIterations = work.roundIterations - (contender in secondsOf ? 0 : 1);
        const { values } = iteratedDiagonal({ ...work, roundIterations });
        const seconds = Array(rounds).fill(secondsOf[contender] ?? 1e-9);
        return `${JSON.stringify({ contender, name, seconds, values })}\n`;
      })
      .join('');
  return { command: ['cat'], encode };
}

test.each([
  [[3, 1, 2, 9, 8, 7, 4, 5, 6, 10], '5 (2–8) / 10 (3–10)'],
  [[2, 1], '1 (1–2) / 2 (1–2)'],
  [[], '–'],
])('the percentiles of %j have the range of its consecutive trials', (seconds, text) => {
  expect(percentileCell(seconds, [50, 99], String)).toBe(text);
});

test('a wrong peer shows as failed, and the solver is judged against the fastest of the others', () => {
  const programs = new Map([
    ['ours', standIn({ 'ours-looped': 2, 'ours-auto': 3 })],
    ['cudastf', standIn({ 'cudastf-stream': 10, 'cudastf-raw': 1 })],
    ['cupy', standIn({ 'cupy-raw': 8, 'cupy-graph': 4 })],
  ] as const);
  const results = measure('poisson', poisson.plan(CHECK_SIZES), programs, CHECK_SIZES.rounds);
  const { markdown, verdicts } = makeReport('poisson', CHECK_SIZES, results);

  expect(results.failures).toEqual([expect.stringMatching(/cudastf-once.*should be/)]);
  expect(markdown).toContain('| CUDASTF, instantiated once | **failed** |');
  expect(markdown).toContain('divided by the device loop | 4.00 |');
  expect(verdicts).toMatchObject([{ name: expect.stringContaining('only 4 of 5'), value: 2, met: false }]);
});

test('stages must give the very bits, where joined ones may contract, and a peer that dies loses only its rows', () => {
  const encode = ({ jobs }: Batch) =>
    jobs
      .map(({ contender, name, rounds, work }) => {
        if (work.kind !== 'pointwise') throw new Error(`A ${work.kind} job was not expected`);
        const perCall = (value: number) => Array(rounds).fill(value * work.roundCalls);
        const isExact = contender === 'ours-auto' && !work.isJoined;
        const [first = 0, ...rest] = stagedPeriod(work).values;
        const values = [first * (isExact ? 1 : 1 + 2 ** -23), ...rest];
        const seconds = perCall(work.isJoined ? 8e-6 : 10e-6);
        return `${JSON.stringify({ contender, name, seconds, fusedTasks: perCall(6), values })}\n`;
      })
      .join('');
  const programs = new Map<ProgramName, Program>([
    ['ours', { command: ['cat'], encode }],
    ['cupy', { command: ['false'], encode: () => '' }],
    ['torch-compile', { command: ['cat'], encode }],
  ]);
  const results = measure('fusion', fusion.plan(CHECK_SIZES), programs, CHECK_SIZES.rounds);
  const { markdown, verdicts } = makeReport('fusion', CHECK_SIZES, results);

  expect(markdown).toContain('| its tasks fused | 75% | 75% |');
  expect(markdown).toContain('| execplace, fusion off | **failed** | **failed** |');
  expect(markdown).toContain('| `cupy.fuse` | **failed** | **failed** |');
  expect(markdown).toContain('| `torch.compile` | 8.00 (8.00–8.00) |');
  expect(verdicts).toMatchObject([
    { value: expect.closeTo(1.25), limit: 1.1, met: false },
    { value: expect.closeTo(10), limit: 12, met: true },
  ]);
});

test('growth is judged by CPU time and heap for each unit, and a wrong count shows as failed', () => {
  const encode = ({ jobs }: Batch) =>
    jobs
      .map(({ contender, name, rounds, work }) => {
        if (work.kind !== 'growth') throw new Error(`A ${work.kind} job was not expected`);
        const series = (value: number) => Array(rounds).fill(value);
        const heaps = [0, name === 'held/10x' ? 2000 : 1000, name === 'scopes/10x' ? 2 ** 21 : 0];
        const sample = {
          contender,
          name,
          seconds: series(1),
          busySeconds: series(name === 'tiles/10x' ? 2 : 1),
          footprints: heaps.map((bytes) => ({ heapUsed: 1e7 + bytes })),
          values: [work.units - Number(name === 'readers/1x'), work.units],
        };
        return `${JSON.stringify(sample)}\n`;
      })
      .join('');
  const programs = new Map([['ours', { command: ['cat'], encode }]] as const);
  const results = measure('growth', growth.plan(CHECK_SIZES), programs, CHECK_SIZES.rounds);
  const { markdown, verdicts } = makeReport('growth', CHECK_SIZES, results);

  expect(markdown).toContain('| readers | 12 | **failed** |');
  expect(verdicts.filter(({ met }) => !met)).toMatchObject([
    { name: 'tiles, at 10×: CPU time per unit', value: 2 },
    { name: 'held tasks, at 10×: peak heap per unit', value: 2 },
    { name: 'scopes, at 10×: heap that stays', value: 2048 },
  ]);
});

test('models are judged by their timed requests, and a stale answer shows as failed', () => {
  const encode = ({ program, jobs }: Batch) =>
    jobs
      .map(({ contender, name, rounds, warmUpRounds, work }) => {
        const isOurs = program === 'ours';
        const seconds = Array(rounds).fill(1e-3).fill(1, 0, warmUpRounds);
        if (isOurs && name === 'gil') seconds[rounds - 1] = 2e-3;
        const sample = { contender, name, seconds };
        if (work.kind === 'survey')
          return {
            ...sample,
            values: [1, 1],
            sms: [
              [0, 1, 2],
              [2, 3],
            ],
          };
        if (work.kind === 'calls')
          return { ...sample, values: [rounds * work.roundTasks], busySeconds: Array(rounds).fill(1e-6) };
        return { ...sample, values: [Number(!isOurs && name === 'image'), 0], bulkRate: isOurs ? 900 : 1000 };
      })
      .map((sample) => `${JSON.stringify(sample)}\n`)
      .join('');
  const program: Program = { command: ['cat'], encode };
  const programs = new Map([
    ['ours', program],
    ['pytorch', program],
  ] as const);
  const results = measure('models', models.plan(CHECK_SIZES), programs, CHECK_SIZES.rounds);
  const { markdown, verdicts } = makeReport('models', CHECK_SIZES, results);

  expect(markdown).toContain(
    '| ResNet-50, 1 image, idle: p50 / p99, ms | 1.00 (1.00–1.00) / 1.00 (1.00–1.00) | **failed** |',
  );
  expect(markdown).toContain('GIL busy: p50 / p99, ms | 1.00 (1.00–1.00) / 2.00 (1.00–2.00) |');
  expect(verdicts.filter(({ met }) => !met)).toMatchObject([
    { name: expect.stringContaining('images per second'), value: 0.9 },
    { name: expect.stringContaining('GIL'), value: 2 },
    { name: expect.stringContaining('used by both'), value: 1 },
  ]);
});

test.each([
  [0.4, '| 16 callers: requests/s | 2400 (2400–2400) | 400 (400–400) | 3000 (3000–3000) |', [0.8, 6, 1.05]],
  [0.6, '| 16 callers: requests/s | **failed** | 400 (400–400) | 3000 (3000–3000) |', [1.05]],
])(
  "a batcher's rates count only if its answers are nearest their own: an error of %f",
  (error, row, values) => {
    const MS = { batched: 10, unbatched: 60, 'alone/batched': 2.1, 'alone/unbatched': 2 };
    const encode = ({ program, jobs }: Batch) =>
      jobs
        .map(({ contender, name, rounds, warmUpRounds }) => {
          const isOurs = program === 'ours';
          const seconds = Array(rounds)
            .fill((isOurs ? MS[name] : 8) / 1e3)
            .fill(1, 0, warmUpRounds);
          return `${JSON.stringify({ contender, name, seconds, values: [isOurs && name === 'batched' ? error : 0] })}\n`;
        })
        .join('');
    const program: Program = { command: ['cat'], encode };
    const programs = new Map([
      ['ours', program],
      ['pytorch', program],
    ] as const);
    const results = measure('batching', batching.plan(CHECK_SIZES), programs, CHECK_SIZES.rounds);
    const { markdown, verdicts } = makeReport('batching', CHECK_SIZES, results);

    expect(markdown).toContain(row);
    expect(markdown).toContain('| One caller: p50, ms | 2.10 (2.10–2.10) | 2.00 (2.00–2.00) |');
    expect(verdicts.map(({ value }) => Number(value.toFixed(2)))).toEqual(values);
  },
);
