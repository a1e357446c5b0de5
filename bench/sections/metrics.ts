// What metrics cost: a loop whose GPU time is sampled and whose figures are scraped, in turns with the same loop without.
import { loopOver } from '../graphs/graph.js';
import { makeRepeatingGraph } from '../graphs/shapes.js';
import { labelOf } from '../harness/contenders.js';
import { cellOf, percent, table } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { caseOf, inTurns, type Section } from './section.js';

/** Each has so many of the usual rounds in one that it lasts about 100 ms, which is then the time between scrapes. */
const LOOPS = [
  { contender: 'ours-auto', name: 'replayed', stretches: 24 },
  { contender: 'ours-off', name: 'eager', stretches: 3 },
] as const;

const scraped = (name: string) => `${name}/scraped`;

export const metrics: Section = {
  plan({ unitTasks, roundTasks, warmUpRounds, rounds }) {
    const unit = makeRepeatingGraph('stencil', unitTasks);
    const waitTasks = Math.ceil(roundTasks / unit.tasks.length) * unit.tasks.length;
    return LOOPS.map(({ contender, name, stretches }) => {
      const loop = loopOver(unit, { roundTasks: stretches * waitTasks, waitTasks });
      // The margin is narrow, and an even number lets each go first as often as the other.
      const plain = caseOf(name, loop, warmUpRounds, 2 * rounds);
      return inTurns([contender], [plain, { ...plain, name: scraped(name), isScraped: true }]);
    });
  },

  render: (figures) =>
    table(
      ['µs per task', 'no metrics', 'metrics on', 'replayed with metrics on'],
      LOOPS.map(({ contender, name }) => [
        labelOf(contender),
        ...[name, scraped(name)].map((each) => cellOf(figures, 'taskMicroseconds', contender, each)),
        percent(figures.replayedShare(scraped(name))),
      ]),
    ),

  targets: (figures) =>
    LOOPS.map(({ contender, name }) =>
      atMost(
        1.02,
        `${name} stencil: time with metrics on, against none`,
        figures.pairedRatio([contender, scraped(name)], [contender, name]),
      ),
    ),
};
