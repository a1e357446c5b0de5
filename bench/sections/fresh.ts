// What automatic replay costs where it cannot help: every round has random tasks that never come again.
import { loopOver } from '../graphs/graph.js';
import { makeGraph } from '../graphs/shapes.js';
import { timeTable } from '../report/markdown.js';
import { atMost, beatCudastf } from '../report/targets.js';
import { apart, caseOf, inTurns, type Section } from './section.js';

const NAME = 'random';
const OURS = ['ours-auto', 'ours-off'] as const;
const PEERS = ['cudastf-stream', 'cudastf-graph'] as const;

export const fresh: Section = {
  plan({ roundTasks, warmUpRounds, rounds }) {
    // The margin is narrow, and an even number lets each of ours go first as often as the other.
    const timedRounds = 2 * rounds;
    const graph = makeGraph(NAME, (warmUpRounds + timedRounds) * roundTasks);
    const cases = [caseOf(NAME, loopOver(graph, { roundTasks }), warmUpRounds, timedRounds)];
    return [inTurns(OURS, cases), ...apart(PEERS, cases)];
  },

  render: (figures) =>
    timeTable(figures, 'µs per task', [...OURS, ...PEERS], [{ name: NAME, label: 'never repeats' }]),

  targets: (figures) => [
    beatCudastf(figures, 1.5, NAME, 'never repeats'),
    atMost(
      1.05,
      'never repeats: time with automatic replay, against none',
      figures.pairedRatio(['ours-auto', NAME], ['ours-off', NAME]),
    ),
  ],
};
