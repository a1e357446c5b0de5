// How many rounds of an awaited stencil it takes a new scheduler to earn back what replay costs it.
import { loopOver } from '../graphs/graph.js';
import { makeRepeatingGraph } from '../graphs/shapes.js';
import type { Measurement } from '../harness/measure.js';
import type { Sizes } from '../harness/sizes.js';
import { summarize } from '../report/figures.js';
import { cell, grouped, table } from '../report/markdown.js';
import { caseOf, type Section, together } from './section.js';

const trialsOf = ({ rounds }: Sizes) => Array.from({ length: rounds }, (_, trial) => `trial-${trial + 1}`);

export const payback: Section = {
  // Whole trials take turns, not rounds: a graph that was built during the other's round would come free.
  plan(sizes) {
    const loop = loopOver(makeRepeatingGraph('stencil', sizes.unitTasks));
    const cases = ['jit-warm-up', ...trialsOf(sizes)].map((name) =>
      caseOf(name, loop, 0, sizes.paybackRounds),
    );
    return [together(['ours-auto', 'ours-off'], cases)];
  },

  render(figures, sizes) {
    const trials = trialsOf(sizes).flatMap((name) => {
      const [auto, off] = [figures.find('ours-auto', name), figures.find('ours-off', name)];
      return auto && off ? [{ auto, off }] : [];
    });
    const format = (round: number) =>
      Number.isFinite(round) ? String(round) : `over ${sizes.paybackRounds}`;
    return table(
      [`Stencil, ${grouped(sizes.unitTasks)} tasks a round; ${trials.length} trials`, 'round'],
      [
        ['the first that replayed', cell(summarize(trials.map(({ auto }) => firstReplayed(auto))), format)],
        [
          'the first from which the total stays below that with replay off',
          cell(summarize(trials.map(({ auto, off }) => firstAhead(auto, off))), format),
        ],
      ],
    );
  },
};

/** Rounds count from 1, and one that never came is infinite. */
function firstReplayed({ replayedTasks }: Measurement): number {
  return replayedTasks.findIndex((tasks) => tasks > 0) + 1 || Infinity;
}

function firstAhead(auto: Measurement, off: Measurement): number {
  let lead = 0;
  let first = Infinity;
  for (const [index, seconds] of auto.seconds.entries()) {
    lead += (off.seconds[index] ?? Number.NaN) - seconds;
    first = lead > 0 ? Math.min(first, index + 1) : Infinity;
  }
  return first;
}
