// Whether a unit of work costs the JavaScript thread the same, in time and memory, in a program ten times the size.
import { existsSync } from 'node:fs';
import { SCHEDSTAT } from '../harness/clock.js';
import type { Axis, Case } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import type { Figures } from '../report/figures.js';
import { cell, digits, grouped, table } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { caseOf, type Section, together } from './section.js';

const FACTOR = 10;
const RATIO_LIMIT = 1.5;
/** V8's own code and caches move the heap by up to about 700 KiB, whatever the size. */
const IDLE_KIB_LIMIT = 1024;

type Row = readonly [axis: Axis, label: string, share: number];

/** Each list is one process. Axes that are slow by the clock have a share of the units. */
const PROCESSES: readonly (readonly Row[])[] = [
  [
    ['data', 'live data', 1],
    ['tiles', 'tiles', 1],
    ['held', 'held tasks', 1],
    ['scopes', 'scopes', 1],
    ['pending-waits', 'pending waits', 1],
    ['adoptions', 'adoptions', 1],
    ['accesses', 'accesses in a task', 1],
  ],
  [
    ['readers', 'readers', 1 / 2],
    ['waits', 'repeated waits', 1 / 2],
    ['subtasks', 'a body that awaits subtasks', 1 / 2],
    ['eviction', 'eviction beside tiled data', 1 / 2],
  ],
  [
    ['appends', 'appends', 1],
    ['reading-appends', 'appends that read all rows so far', 1],
    ['copied-appends', 'the same, appended by a copy', 1],
  ],
];

function casesOf([axis, , share]: Row, { growth, rounds }: Sizes): Case[] {
  return [1, FACTOR].map((scale) => {
    const units = scale * share * growth.units;
    const work = { kind: 'growth', axis, units, repeats: FACTOR / scale } as const;
    return { ...caseOf(`${axis}/${scale}x`, work, growth.warmUpRounds, rounds), group: axis };
  });
}

function resultsOf(figures: Figures, axis: Axis) {
  const at = (scale: number) => {
    const key: ['ours-auto', string] = ['ours-auto', `${axis}/${scale}x`];
    const { footprints = [], count = Number.NaN } = figures.find(...key) ?? {};
    const [before = Number.NaN, peak = Number.NaN, after = Number.NaN] = footprints.map(
      (each) => each.heapUsed,
    );
    return {
      key,
      time: figures.hasFailed(...key) ? '**failed**' : cell(figures.javaScriptMicroseconds(...key)),
      unitBytes: (peak - before) / count,
      peakKib: (peak - before) / 1024,
      keptKib: (after - before) / 1024,
    };
  };
  const [small, large] = [at(1), at(FACTOR)];
  return { small, large, ratio: figures.pairedRatio(large.key, small.key, 'busySeconds') };
}

export const growth: Section = {
  needsNoGpu: true,
  obstacle: () => (existsSync(SCHEDSTAT) ? undefined : "this kernel does not tell a thread's CPU time."),

  plan: (sizes) =>
    PROCESSES.map((rows) =>
      together(
        ['ours-auto'],
        rows.flatMap((row) => casesOf(row, sizes)),
      ),
    ),

  render: (figures, sizes) =>
    table(
      [
        'Axis',
        'units at 1×',
        'CPU µs per unit, 1×',
        `${FACTOR}×`,
        'ratio',
        'peak heap bytes per unit, 1×',
        `${FACTOR}×`,
        `KiB that stay, ${FACTOR}×`,
      ],
      PROCESSES.flat().map(([axis, label, share]) => {
        const { small, large, ratio } = resultsOf(figures, axis);
        const numbers = [ratio, small.unitBytes, large.unitBytes, large.keptKib].map(digits);
        return [label, grouped(share * sizes.growth.units), small.time, large.time, ...numbers];
      }),
    ),

  targets: (figures) =>
    PROCESSES.flat().flatMap(([axis, label]) => {
      const { small, large, ratio } = resultsOf(figures, axis);
      const name = `${label}, at ${FACTOR}×:`;
      return [
        atMost(RATIO_LIMIT, `${name} CPU time per unit`, ratio),
        // A wait that is over is not live, so here the heap must not grow at all.
        axis === 'waits'
          ? atMost(IDLE_KIB_LIMIT, `${name} peak heap`, large.peakKib, ' KiB')
          : atMost(RATIO_LIMIT, `${name} peak heap per unit`, large.unitBytes / small.unitBytes),
        atMost(IDLE_KIB_LIMIT, `${name} heap that stays`, large.keptKib, ' KiB'),
      ];
    }),
};
