// Whether a replayed task costs the same in a program ten times the size.
import { type Loop, loopOver } from '../graphs/graph.js';
import { makeRepeatingGraph } from '../graphs/shapes.js';
import type { Sizes } from '../harness/sizes.js';
import { grouped, timeTable } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { caseOf, inTurns, type Section } from './section.js';

const FACTOR = 10;

/** Something that grows, from `base` to ten times that. */
interface Dimension {
  readonly name: string;
  readonly base: number;
  describe(amount: string): string;
  loop(amount: number): Loop;
}

function dimensionsOf({ roundTasks, unitTasks }: Sizes): Dimension[] {
  return [
    {
      name: 'tasks',
      base: roundTasks,
      describe: (amount) => `stencil, ${amount} tasks a round`,
      loop: (tasks) => loopOver(makeRepeatingGraph('stencil', unitTasks), { roundTasks: tasks }),
    },
    {
      name: 'idle-data',
      base: unitTasks,
      describe: (amount) => `stencil, beside ${amount} idle buffers on the device`,
      loop: (buffers) => loopOver(makeRepeatingGraph('stencil', unitTasks, buffers), { roundTasks }),
    },
    {
      // The period is as long as the buffers are many, and replay looks for periods of a few thousand tasks.
      name: 'used-data',
      base: unitTasks / 4,
      describe: (amount) => `independent, over ${amount} buffers`,
      loop: (buffers) =>
        loopOver(makeRepeatingGraph('independent', buffers), { roundTasks: FACTOR * unitTasks }),
    },
  ];
}

function pairsOf(sizes: Sizes) {
  return dimensionsOf(sizes).map(({ name, base, describe, loop }) =>
    [base, FACTOR * base].map((amount) => ({
      name: `${name}/${amount}`,
      label: describe(grouped(amount)),
      loop: loop(amount),
    })),
  );
}

export const scaling: Section = {
  plan: (sizes) =>
    pairsOf(sizes).map((pair) => {
      const cases = pair.map(({ name, loop }) => caseOf(name, loop, sizes.learningRounds, 2 * sizes.rounds));
      return inTurns(['ours-auto'], cases);
    }),

  render: (figures, sizes) => timeTable(figures, 'µs per task', ['ours-auto'], pairsOf(sizes).flat()),

  targets: (figures, sizes) =>
    dimensionsOf(sizes).map(({ name, base, describe }) => {
      const ratio = figures.pairedRatio(
        ['ours-auto', `${name}/${FACTOR * base}`],
        ['ours-auto', `${name}/${base}`],
      );
      return atMost(1.2, `${describe(`${FACTOR}× the`)}: time per task`, ratio);
    }),
};
