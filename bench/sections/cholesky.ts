// Library calls as tasks: the Cholesky example, the same tiles in CUDASTF, and one call of cuSOLVER.
import { type Contender, labelOf } from '../harness/contenders.js';
import type { Factorization } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import { type Figures, summarize } from '../report/figures.js';
import { cell, digits, grouped, MISSING, table } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { apart, caseOf, type Section } from './section.js';

/** One round creates the handles and loads the libraries' kernels, and nothing is replayed. */
const WARM_UP_ROUNDS = 1;

const COLUMNS = [
  { contender: 'ours-c', prioritized: true, label: labelOf('ours-c') },
  { contender: 'ours-auto', prioritized: true, label: 'in JavaScript' },
  { contender: 'ours-auto', prioritized: false, label: 'in JavaScript, no priorities' },
  { contender: 'cudastf-stream', prioritized: true, label: 'CUDASTF, with urgent streams' },
  { contender: 'cudastf-stream', prioritized: false, label: 'CUDASTF, its own streams' },
] as const;

function workOf(size: number, tile: number, prioritized: boolean): Factorization {
  return { kind: 'cholesky', size, tile, prioritized };
}

const wholeOf = (size: number) => workOf(size, size, false);
const nameOf = ({ size, tile, prioritized }: Factorization) =>
  `${size}/${tile}${prioritized ? '/prioritized' : ''}`;

function rowsOf({ cholesky: { sizes, tiles } }: Sizes) {
  return sizes.flatMap((size) =>
    tiles.map((tile) => ({ size, tile, label: `n = ${grouped(size)}, tiles of ${grouped(tile)}` })),
  );
}

function timeAndRate(figures: Figures, contender: Contender, work: Factorization): string {
  const found = figures.find(contender, nameOf(work));
  const seconds = found && summarize(found.seconds);
  return seconds ? `${cell(seconds)}, ${digits(found.count / seconds.median / 1e12)}` : MISSING;
}

export const cholesky: Section = {
  obstacle: (isSimulated) => (isSimulated ? 'the simulator cannot run cuBLAS or cuSOLVER' : undefined),

  plan(sizes) {
    const toCase = (work: Factorization) => caseOf(nameOf(work), work, WARM_UP_ROUNDS, sizes.rounds);
    const tiled = rowsOf(sizes).flatMap(({ size, tile }) => [
      workOf(size, tile, true),
      workOf(size, tile, false),
    ]);
    const prioritized = tiled.filter((work) => work.prioritized);
    return [
      ...apart(['ours-c'], prioritized.map(toCase)),
      ...apart(['ours-auto', 'cudastf-stream'], tiled.map(toCase)),
      ...apart(['cusolver'], sizes.cholesky.sizes.map(wholeOf).map(toCase)),
    ];
  },

  render: (figures, sizes) =>
    table(
      ['Seconds, TFLOP/s', ...COLUMNS.map(({ label }) => label), labelOf('cusolver')],
      rowsOf(sizes).map(({ size, tile, label }) => [
        label,
        ...COLUMNS.map(({ contender, prioritized }) =>
          timeAndRate(figures, contender, workOf(size, tile, prioritized)),
        ),
        timeAndRate(figures, 'cusolver', wholeOf(size)),
      ]),
    ),

  targets: (figures, sizes) =>
    rowsOf(sizes).flatMap(({ size, tile, label }) => {
      const timeOf = (contender: Contender, prioritized: boolean) =>
        figures.median(contender, nameOf(workOf(size, tile, prioritized)));
      const fastest = Math.min(timeOf('cudastf-stream', true), timeOf('cudastf-stream', false));
      const nameFor = (language: string) =>
        `Cholesky in ${language}, ${label}: time, against the faster use of CUDASTF`;
      return [
        atMost(1.03, nameFor('C'), timeOf('ours-c', true) / fastest),
        atMost(1.03, nameFor('JavaScript'), timeOf('ours-auto', true) / fastest),
      ];
    }),
};
