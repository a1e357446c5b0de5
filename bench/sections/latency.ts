// How long a launch takes when the program waits for each.
import { loopOver } from '../graphs/graph.js';
import { makeGraph } from '../graphs/shapes.js';
import { labelOf } from '../harness/contenders.js';
import { cell, table } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { apart, caseOf, inPasses, type Section } from './section.js';

const NAME = 'chain';

export const latency: Section = {
  plan({ awaitedLaunches, warmUpRounds, rounds, passes }) {
    const loop = loopOver(makeGraph(NAME, awaitedLaunches), { waitTasks: 1 });
    const cases = [caseOf(NAME, loop, warmUpRounds, rounds)];
    return inPasses(apart(['ours-off', 'driver-loop', 'round-trip'], cases), passes);
  },

  render: (figures) =>
    table(
      ['One at a time, back to back', 'µs'],
      [
        ['execplace: `await launch(…).done`', cell(figures.taskMicroseconds('ours-off', NAME))],
        ['driver: launch and synchronize', cell(figures.taskMicroseconds('driver-loop', NAME))],
        [labelOf('round-trip'), cell(figures.taskMicroseconds('round-trip', NAME))],
      ],
    ),

  targets(figures) {
    const least = figures.median('driver-loop', NAME) + figures.median('round-trip', NAME);
    const ratio = figures.median('ours-off', NAME) / least;
    return [atMost(1.5, 'awaited launch: time, against the driver plus a round trip', ratio)];
  },
};
