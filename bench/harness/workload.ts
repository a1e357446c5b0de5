import { join } from 'node:path';
import { evaluate } from '../graphs/evaluate.js';
import { writeGraph } from '../graphs/file.js';
import type { Graph } from '../graphs/graph.js';
import { GRAPH_NAMES, makeGraph } from '../graphs/shapes.js';
import { type Section, TRANSFERS } from './protocol.js';

export interface Sizes {
  readonly warmUpRounds: number;
  readonly rounds: number;
  readonly graphTasks: number;
  readonly awaitedLaunches: number;
  readonly transferBytes: number;
}

export const FULL_SIZES: Sizes = {
  warmUpRounds: 3,
  rounds: 9,
  graphTasks: 8192,
  awaitedLaunches: 1000,
  transferBytes: 256 << 20,
};

export const CHECK_SIZES: Sizes = {
  warmUpRounds: 1,
  rounds: 1,
  graphTasks: 256,
  awaitedLaunches: 16,
  transferBytes: 256 << 10,
};

/** A sample that each system must deliver. */
export interface Case {
  readonly name: string;
  /** The tasks or bytes of one round. */
  readonly count: number;
  readonly expected?: Uint32Array;
}

export interface Workload {
  readonly operands: readonly string[];
  readonly cases: readonly Case[];
}

/** Graph files go into `directory`. */
export function prepareWorkload(section: Section, sizes: Sizes, directory: string): Workload {
  if (section === 'transfers') {
    const count = sizes.transferBytes;
    return { operands: [String(count)], cases: TRANSFERS.map((name) => ({ name, count })) };
  }
  const graphs =
    section === 'graphs'
      ? GRAPH_NAMES.map((name) => makeGraph(name, sizes.graphTasks))
      : [makeGraph('chain', sizes.awaitedLaunches)];
  const pathOf = (graph: Graph) => join(directory, `${section}-${graph.name}.txt`);
  for (const graph of graphs) writeGraph(pathOf(graph), graph);
  return {
    operands: graphs.map(pathOf),
    cases: graphs.map((graph) => ({
      name: graph.name,
      count: graph.tasks.length,
      expected: evaluate(graph, sizes.warmUpRounds + sizes.rounds),
    })),
  };
}
