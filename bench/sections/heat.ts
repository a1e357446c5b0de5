// A real solver: the 2-D heat equation, on a plate where launches set the pace and on one where memory does.
import type { Heat } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import { medianOf } from '../report/figures.js';
import { timeTable } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { apart, caseOf, type Section, together } from './section.js';

const PEERS = ['cudastf-stream', 'cudastf-graph', 'cupy'] as const;

/** In a much longer wave, the rounding of a whole run in float32 would hide the effect of one step. */
const HALF_WAVE_CELLS = 128;

const LOOP_NAME = 'parallel-for';

/** The first plate, which is the smallest, also runs as a parallelFor. */
function rowsOf({ plates }: Sizes) {
  return plates.flatMap(({ size, roundSteps }, index) => {
    // The mode is zero one cell beyond either edge.
    const wavenumber = (Math.ceil(size / HALF_WAVE_CELLS) * Math.PI) / (size + 1);
    const work: Heat = { kind: 'heat', size, wavenumber, roundSteps, block: [32, 8] };
    const row = { name: `plate-${size}`, label: `${size} × ${size}`, work };
    const loop = {
      name: LOOP_NAME,
      label: `${row.label}, by \`parallelFor\``,
      work: { ...work, isLoop: true },
    };
    return index === 0 ? [row, loop] : [row];
  });
}

export const heat: Section = {
  plan(sizes) {
    const cases = rowsOf(sizes).map(({ name, work }) =>
      caseOf(name, work, sizes.learningRounds, sizes.rounds),
    );
    const launches = cases.filter(({ name }) => name !== LOOP_NAME);
    return [together(['ours-auto'], cases), ...apart(PEERS, launches)];
  },

  render: (figures, sizes) => timeTable(figures, 'µs per step', ['ours-auto', ...PEERS], rowsOf(sizes)),

  targets(figures) {
    const busy = medianOf(figures.javaScriptMicroseconds('ours-auto', LOOP_NAME));
    return [atMost(0.8, 'a repeated `parallelFor`: JavaScript-thread time', busy, ' µs')];
  },
};
