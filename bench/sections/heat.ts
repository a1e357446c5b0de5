// A real solver: the 2-D heat equation, on a plate where launches set the pace and on one where memory does.
import type { Heat } from '../harness/protocol.js';
import { timeTable } from '../report/markdown.js';
import { apart, caseOf, type Section } from './section.js';

const CONTENDERS = ['ours-auto', 'cudastf-stream', 'cudastf-graph', 'cupy'] as const;

/** In a much longer wave, the rounding of a whole run in float32 would hide the effect of one step. */
const HALF_WAVE_CELLS = 128;

const nameOf = (size: number) => `plate-${size}`;

export const heat: Section = {
  plan({ plates, learningRounds, rounds }) {
    const cases = plates.map(({ size, roundSteps }) => {
      // The mode is zero one cell beyond either edge.
      const wavenumber = (Math.ceil(size / HALF_WAVE_CELLS) * Math.PI) / (size + 1);
      const work: Heat = { kind: 'heat', size, wavenumber, roundSteps, block: [32, 8] };
      return caseOf(nameOf(size), work, learningRounds, rounds);
    });
    return apart(CONTENDERS, cases);
  },

  render: (figures, { plates }) =>
    timeTable(
      figures,
      'µs per step',
      CONTENDERS,
      plates.map(({ size }) => ({ name: nameOf(size), label: `${size} × ${size}` })),
    ),
};
