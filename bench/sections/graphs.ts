// What a task costs without replay, in graphs of several shapes, with one wait a round.
import { loopOver } from '../graphs/graph.js';
import { GRAPH_NAMES, makeGraph } from '../graphs/shapes.js';
import { medianOf } from '../report/figures.js';
import { timeTable } from '../report/markdown.js';
import { atLeast, atMost } from '../report/targets.js';
import { apart, caseOf, inPasses, type Section } from './section.js';

const CONTENDERS = ['ours-off', 'cudastf-stream', 'driver-loop'] as const;

export const graphs: Section = {
  plan: ({ roundTasks, warmUpRounds, rounds, passes }) =>
    inPasses(
      apart(
        CONTENDERS,
        GRAPH_NAMES.map((name) => caseOf(name, loopOver(makeGraph(name, roundTasks)), warmUpRounds, rounds)),
      ),
      passes,
    ),

  render: (figures) =>
    timeTable(
      figures,
      'µs per task',
      CONTENDERS,
      GRAPH_NAMES.map((name) => ({ name })),
    ),

  targets(figures) {
    const ours = (name: string) => figures.median('ours-off', name);
    const javaScript = (limit: number, name: string) =>
      atMost(
        limit,
        `${name}: JavaScript-thread time per task`,
        medianOf(figures.javaScriptMicroseconds('ours-off', name)),
        ' µs',
      );
    return [
      ...GRAPH_NAMES.map((name) =>
        atLeast(
          name === 'independent' ? 3 : 1.5,
          `${name}: tasks per second, against CUDASTF`,
          figures.median('cudastf-stream', name) / ours(name),
        ),
      ),
      atMost(
        1.15,
        'chain: time, against the driver loop',
        ours('chain') / figures.median('driver-loop', 'chain'),
      ),
      javaScript(0.5, 'chain'),
      javaScript(1, 'stencil'),
    ];
  },
};
