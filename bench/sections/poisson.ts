// Conjugate gradients, on a grid where launches set the pace and on one where memory does.
import { type Contender, labelOf } from '../harness/contenders.js';
import type { Poisson } from '../harness/protocol.js';
import type { Figures } from '../report/figures.js';
import { cellOf, digits, table } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { apart, caseOf, type Section } from './section.js';
import { sweepGeometry } from './sweep-geometry.js';

const EAGER_PEERS = ['cudastf-stream', 'cupy-raw'] as const;
const PEERS = [...EAGER_PEERS, 'cudastf-once', 'cudastf-raw', 'cupy-graph'] as const;
const CONTENDERS = ['ours-looped', 'ours-auto', ...PEERS] as const;

const nameOf = (size: number) => `grid-${size}`;
const titleOf = (size: number) => `${size} × ${size}`;

/** How many times as fast the device loop is as the fastest of these, and a caveat if one gave no figure. */
function leadOver(figures: Figures, peers: readonly Contender[], size: number) {
  const times = peers.map((peer) => figures.median(peer, nameOf(size))).filter((time) => !Number.isNaN(time));
  const fastest = times.length > 0 ? Math.min(...times) : Number.NaN;
  return {
    lead: fastest / figures.median('ours-looped', nameOf(size)),
    caveat: times.length < peers.length ? ` (only ${times.length} of ${peers.length} gave a figure)` : '',
  };
}

export const poisson: Section = {
  plan({ poisson: { grids, checkIterations }, learningRounds, rounds }) {
    const cases = grids.map(({ size, roundIterations }) => {
      const geometry = sweepGeometry(size * size);
      const work: Poisson = { kind: 'poisson', size, period: 7, roundIterations, checkIterations, geometry };
      return caseOf(nameOf(size), work, learningRounds, rounds);
    });
    return apart(CONTENDERS, cases);
  },

  render: (figures, { poisson: { grids } }) =>
    table(
      ['µs per iteration', ...grids.map(({ size }) => titleOf(size))],
      [
        ...CONTENDERS.map((contender) => [
          contender === 'ours-auto' ? 'execplace, loop in JavaScript' : labelOf(contender),
          ...grids.map(({ size }) => cellOf(figures, 'taskMicroseconds', contender, nameOf(size))),
        ]),
        [
          'the faster eager peer, divided by the device loop',
          ...grids.map(({ size }) => {
            const { lead, caveat } = leadOver(figures, EAGER_PEERS, size);
            return digits(lead) + caveat;
          }),
        ],
      ],
    ),

  targets: (figures, { poisson: { grids } }) =>
    grids.map(({ size, goal }) => {
      const { lead, caveat } = leadOver(figures, PEERS, size);
      return atMost(
        goal,
        `conjugate gradients, ${titleOf(size)}: time, against the fastest peer${caveat}`,
        1 / lead,
      );
    }),
};
