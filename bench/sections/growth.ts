// Whether a unit of work costs the JavaScript thread the same, in time and memory, in a program ten times the size.
import { existsSync } from 'node:fs';
import { SCHEDSTAT } from '../harness/clock.js';
import type { Axis } from '../harness/protocol.js';
import type { Figures } from '../report/figures.js';
import { cell, digits, grouped, table } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { caseOf, inTurns, type Section } from './section.js';

const FACTOR = 10;
const RATIO_LIMIT = 1.5;
/** For each unit that is over. It leaves room for the heap's noise, and for no task or piece of data. */
const KEPT_BYTES_LIMIT = 64;

const LABELS: Record<Axis, string> = {
  data: 'live data',
  tiles: 'tiles',
  readers: 'readers',
  held: 'held tasks',
  scopes: 'scopes',
  waits: 'repeated waits',
  'pending-waits': 'pending waits',
  adoptions: 'adoptions',
  accesses: 'accesses in a task',
  appends: 'appends',
  'reading-appends': 'appends that read all rows so far',
  subtasks: 'a body that awaits subtasks',
  eviction: 'eviction beside tiled data',
};
const AXES = Object.keys(LABELS) as Axis[];

function resultsOf(figures: Figures, axis: Axis, units: number) {
  const at = (scale: number) => {
    const name = `${axis}/${scale}x`;
    const heaps = figures.find('ours-auto', name)?.footprints?.map(({ heapUsed }) => heapUsed) ?? [];
    const bytesAt = (i: number) => ((heaps[i] ?? Number.NaN) - (heaps[0] ?? 0)) / (scale * units);
    const time = cell(figures.javaScriptMicroseconds('ours-auto', name));
    return {
      time: figures.hasFailed('ours-auto', name) ? '**failed**' : time,
      peak: bytesAt(1),
      kept: bytesAt(2),
    };
  };
  const ratio = figures.pairedRatio(
    ['ours-auto', `${axis}/${FACTOR}x`],
    ['ours-auto', `${axis}/1x`],
    'busySeconds',
  );
  return { small: at(1), large: at(FACTOR), ratio };
}

export const growth: Section = {
  needsNoGpu: true,
  obstacle: () => (existsSync(SCHEDSTAT) ? undefined : "this kernel does not tell a thread's CPU time."),

  plan: ({ growthUnits, warmUpRounds, rounds }) =>
    AXES.map((axis) => {
      const cases = [1, FACTOR].map((scale) => {
        const work = { kind: 'growth', axis, units: scale * growthUnits, repeats: FACTOR / scale } as const;
        return caseOf(`${axis}/${scale}x`, work, warmUpRounds, rounds);
      });
      return inTurns(['ours-auto'], cases);
    }),

  render: (figures, { growthUnits }) =>
    table(
      [
        'For each unit',
        `CPU µs, of ${grouped(growthUnits)}`,
        `of ${grouped(FACTOR * growthUnits)}`,
        'ratio',
        `heap bytes at the peak, of ${grouped(growthUnits)}`,
        `of ${grouped(FACTOR * growthUnits)}`,
        'bytes that stay',
      ],
      AXES.map((axis) => {
        const { small, large, ratio } = resultsOf(figures, axis, growthUnits);
        const bytes = [small.peak, large.peak, large.kept];
        return [LABELS[axis], small.time, large.time, ...[ratio, ...bytes].map(digits)];
      }),
    ),

  targets: (figures, { growthUnits }) =>
    AXES.flatMap((axis) => {
      const { small, large, ratio } = resultsOf(figures, axis, growthUnits);
      const name = `${LABELS[axis]}, at ${FACTOR}×:`;
      return [
        atMost(RATIO_LIMIT, `${name} CPU time per unit`, ratio),
        // A wait that is over is not live, so its peak is no base for a ratio.
        axis === 'waits'
          ? atMost(KEPT_BYTES_LIMIT, `${name} peak heap per unit`, large.peak, ' bytes')
          : atMost(RATIO_LIMIT, `${name} peak heap per unit`, large.peak / small.peak),
        atMost(KEPT_BYTES_LIMIT, `${name} heap that stays per unit`, large.kept, ' bytes'),
      ];
    }),
};
