// What a task costs in a loop that repeats itself: handed over plainly, and as a graph that is made once.
import { loopOver } from '../graphs/graph.js';
import { makeRepeatingGraph } from '../graphs/shapes.js';
import type { Sizes } from '../harness/sizes.js';
import { grouped, timeTable } from '../report/markdown.js';
import { atMost, beatCudastf } from '../report/targets.js';
import { apart, caseOf, inPasses, type Section } from './section.js';

const PLAIN = ['ours-auto', 'cudastf-stream', 'cudastf-graph'] as const;
const MADE_ONCE = ['cudastf-once', 'ours-recorded', 'driver-graph'] as const;

const LOOPS = [
  { name: 'chain', shape: 'chain', drift: 0, speedup: 5 },
  { name: 'independent', shape: 'independent', drift: 0, speedup: 12 },
  { name: 'stencil', shape: 'stencil', drift: 0, speedup: 20 },
  { name: 'fft', shape: 'fft', drift: 0, speedup: 10 },
  { name: 'stencil-changing-scalar', shape: 'stencil', drift: 1, speedup: 5 },
] as const;

/** Longest first, since most targets are for that, and a crash loses only the figures that come after it. */
const WAITS = ['long', 'medium', 'short'] as const;

const nameOf = (loop: string, wait: (typeof WAITS)[number]) => `${loop}/${wait}`;

/** A round is whole units, and a unit whole periods. The waits come once a round, once a unit, and often. */
function rowsOf(sizes: Sizes) {
  return WAITS.flatMap((wait) =>
    LOOPS.map(({ name, shape, drift }) => {
      const unit = makeRepeatingGraph(shape, sizes.unitTasks);
      const roundTasks = Math.ceil(sizes.roundTasks / unit.tasks.length) * unit.tasks.length;
      const waitTasks = { long: roundTasks, medium: unit.tasks.length, short: sizes.shortWaitTasks }[wait];
      // With several waits a round, each stretch between two waits comes back several times a round.
      const warmUpRounds = wait === 'long' ? sizes.learningRounds : sizes.warmUpRounds;
      const loop = loopOver(unit, { roundTasks, waitTasks, drift });
      return {
        name: nameOf(name, wait),
        label: `${name}, a wait per ${grouped(waitTasks)}`,
        case: caseOf(nameOf(name, wait), loop, warmUpRounds, sizes.rounds),
        madeOnce: wait === 'long' && drift === 0,
      };
    }),
  );
}

export const replay: Section = {
  plan(sizes) {
    const rows = rowsOf(sizes);
    const all = rows.map((row) => row.case);
    const madeOnce = rows.filter((row) => row.madeOnce).map((row) => row.case);
    return inPasses([...apart(PLAIN, all), ...apart(MADE_ONCE, madeOnce)], sizes.passes);
  },

  render: (figures, sizes) => timeTable(figures, 'µs per task', [...PLAIN, ...MADE_ONCE], rowsOf(sizes)),

  targets(figures, { shortWaitTasks }) {
    const matchHandBuilt = (limit: number, ours: 'ours-auto' | 'ours-recorded', loop: string) => {
      const name = nameOf(loop, 'long');
      const label = `${ours === 'ours-auto' ? 'automatic' : 'recorded'} ${loop}: time, against a hand-built graph`;
      return atMost(limit, label, figures.median(ours, name) / figures.median('driver-graph', name));
    };
    return [
      ...LOOPS.map(({ name, speedup }) =>
        beatCudastf(figures, speedup, nameOf(name, 'long'), `automatic ${name}`),
      ),
      ...['independent', 'stencil'].map((name) =>
        beatCudastf(figures, 3, nameOf(name, 'short'), `automatic ${name}, a wait per ${shortWaitTasks}`),
      ),
      matchHandBuilt(1.3, 'ours-auto', 'chain'),
      ...LOOPS.filter(({ drift }) => drift === 0).map(({ name }) =>
        matchHandBuilt(1.1, 'ours-recorded', name),
      ),
    ];
  },
};
