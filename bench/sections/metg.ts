// The shortest kernel with which a system keeps the GPU 50% efficient: Task Bench's METG(50%), for the stencil.
// A kernel's duration is its length at the best rate that any system reached with any length, and a system's
// efficiency is that duration over its time per task. Each task fills the GPU by itself, so that the figure
// shows a system's overhead, and not how many streams it has.
import { loopOver } from '../graphs/graph.js';
import { makeRepeatingGraph } from '../graphs/shapes.js';
import { labelOf } from '../harness/contenders.js';
import { cell, digits, MISSING, percent, table } from '../report/markdown.js';
import { apart, caseOf, type Section } from './section.js';

const CONTENDERS = ['ours-auto', 'ours-off', 'cudastf-stream', 'cudastf-graph', 'driver-loop'] as const;
const THRESHOLD = 0.5;

interface Point {
  readonly duration: number;
  readonly efficiency: number;
}

const nameOf = (length: number) => `length-${length}`;

export const metg: Section = {
  plan({ metg: { roundTasks, geometry, lengths }, learningRounds, rounds }) {
    const { initial, tasks } = makeRepeatingGraph('stencil', roundTasks);
    const cases = lengths.map((length) => {
      const graph = { initial, tasks: tasks.map((task) => ({ ...task, salt: length })) };
      return caseOf(nameOf(length), loopOver(graph, { slow: true, geometry }), learningRounds, rounds);
    });
    return apart(CONTENDERS, cases);
  },

  render(figures, { metg: { lengths } }) {
    const paces = CONTENDERS.flatMap((contender) =>
      lengths.map((length) => figures.median(contender, nameOf(length)) / length),
    );
    const bestPace = Math.min(...paces.filter((pace) => !Number.isNaN(pace)));
    const pointAt = (contender: (typeof CONTENDERS)[number], length: number): Point => ({
      duration: length * bestPace,
      efficiency: (length * bestPace) / figures.median(contender, nameOf(length)),
    });

    const rows = lengths.map((length) => [
      `${digits(length * bestPace)} µs kernel`,
      ...CONTENDERS.map((contender) => {
        const time = figures.taskMicroseconds(contender, nameOf(length));
        return time ? `${cell(time)}, ${percent(pointAt(contender, length).efficiency)}` : MISSING;
      }),
    ]);
    const crossings = CONTENDERS.map((contender) =>
      describeCrossing(lengths.map((length) => pointAt(contender, length))),
    );
    return table(
      ['µs per task, efficiency', ...CONTENDERS.map(labelOf)],
      [...rows, ['**METG(50%), µs**', ...crossings]],
    );
  },
};

/** Where efficiency last rises through the threshold, interpolated on logarithmic scales. */
function describeCrossing(points: readonly Point[]): string {
  if (points.some(({ efficiency }) => Number.isNaN(efficiency))) return MISSING;
  const last = points.findLastIndex(({ efficiency }) => efficiency < THRESHOLD);
  const [below, above] = [points[last], points[last + 1]];
  if (!below) return above ? `under ${digits(above.duration)}` : MISSING;
  if (!above) return `over ${digits(below.duration)}`;
  const part = Math.log(THRESHOLD / below.efficiency) / Math.log(above.efficiency / below.efficiency);
  return digits(below.duration * (above.duration / below.duration) ** part);
}
