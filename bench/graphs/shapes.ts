import { BUFFER_WORDS, type Graph, type Task } from './graph.js';

type Step = Omit<Task, 'salt'>;

/** No shape overwrites a result that nothing has read, so every task counts in the final contents. */
interface Shape {
  readonly buffers: number;
  /** Repeated until the graph is long enough. */
  readonly period: readonly Step[];
}

const WIDTH = 32;
const RANDOM_SEED = 0x2545f491;

const range = (length: number): number[] => Array.from({ length }, (_, i) => i);
const write = (output: number, inputs: number[]): Step => ({ output, mode: 'write', inputs });
const update = (output: number, inputs: number[] = []): Step => ({ output, mode: 'readWrite', inputs });

/** Two rows of buffers take turns: each step writes one from the other. */
function alternatingRows(steps: number, columnsRead: (column: number, step: number) => number[]): Shape {
  const at = (step: number, column: number) => (step % 2) * WIDTH + column;
  const period = range(steps).flatMap((step) =>
    range(WIDTH).map((column) => {
      const inputs = columnsRead(column, step).map((source) => at(step, source));
      return write(at(step + 1, column), inputs);
    }),
  );
  return { buffers: 2 * WIDTH, period };
}

/** A periodic boundary gives the edge tasks three inputs too. */
function stencil(): Shape {
  return alternatingRows(2, (column) => [(column + WIDTH - 1) % WIDTH, column, (column + 1) % WIDTH]);
}

/** Butterflies. Two transforms make a period, since one has an odd number of stages. */
function fft(): Shape {
  const stages = Math.log2(WIDTH);
  return alternatingRows(2 * stages, (column, step) => [column, column ^ (1 << (step % stages))]);
}

/** A binary reduction from the leaves to the root, then a broadcast back. Nodes are in heap order. */
function tree(): Shape {
  const nodes = range(2 * WIDTH - 1);
  const parents = nodes.slice(0, WIDTH - 1).reverse();
  const reduction = parents.map((node) => write(node, [2 * node + 1, 2 * node + 2]));
  const broadcast = nodes.slice(1).map((node) => update(node, [(node - 1) >> 1]));
  return { buffers: nodes.length, period: [...reduction, ...broadcast] };
}

/** A wavefront over a square grid: each cell takes in its left and upper neighbours. */
function sweep(): Shape {
  const period = range(WIDTH * WIDTH).map((cell) =>
    update(cell, [...(cell % WIDTH > 0 ? [cell - 1] : []), ...(cell >= WIDTH ? [cell - WIDTH] : [])]),
  );
  return { buffers: period.length, period };
}

/** Any output, zero to three inputs, and either mode. */
function random(tasks: number): Shape {
  const buffers = 2 * WIDTH;
  const next = xorshift(RANDOM_SEED);
  const unread = new Set(range(buffers));
  const period = range(tasks).map(() => {
    const count = 1 + (next() % 4);
    const picked = new Set<number>();
    while (picked.size < count) picked.add(next() % buffers);
    const [output = 0, ...inputs] = picked;
    const overwrites = !unread.has(output) && next() % 2 === 0;
    for (const input of inputs) unread.delete(input);
    unread.add(output);
    return overwrites ? write(output, inputs) : update(output, inputs);
  });
  return { buffers, period };
}

export function xorshift(seed: number): () => number {
  let state = seed;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
}

const shapes = {
  chain: () => ({ buffers: 1, period: [update(0)] }),
  independent: (tasks) => ({ buffers: tasks, period: range(tasks).map((buffer) => update(buffer)) }),
  stencil,
  fft,
  tree,
  sweep,
  random,
} satisfies Record<string, (tasks: number) => Shape>;

export type GraphName = keyof typeof shapes;
export const GRAPH_NAMES = Object.keys(shapes) as GraphName[];

const contentsOf = (buffers: number) => Array.from({ length: buffers * BUFFER_WORDS }, xorshift(1));

/** Every task has a salt of its own. There are whole periods, so maybe a few more tasks than asked for. */
export function makeGraph(name: GraphName, minimumTasks: number): Graph {
  const { buffers, period }: Shape = shapes[name](minimumTasks);
  const steps = range(Math.ceil(minimumTasks / period.length)).flatMap(() => period);
  return { initial: contentsOf(buffers), tasks: steps.map((step, salt) => ({ salt, ...step })) };
}

/** The salts repeat with the period too. There are whole periods, as near to `tasks` as they come. */
export function makeRepeatingGraph(name: GraphName, tasks: number, idleBuffers = 0): Graph {
  const { buffers, period }: Shape = shapes[name](tasks);
  const salted = period.map((step, salt) => ({ salt, ...step }));
  return {
    initial: contentsOf(buffers + idleBuffers),
    tasks: range(Math.max(1, Math.round(tasks / period.length))).flatMap(() => salted),
  };
}
