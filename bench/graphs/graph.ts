/** A buffer has one uint32 for each thread of the kernel's single block. */
export const BUFFER_WORDS = 32;

/** One launch of the `mix` kernel. Buffers are named by index. */
export interface Task {
  /** A scalar that makes even the tasks of a chain differ, so that their order shows in the result. */
  readonly salt: number;
  readonly output: number;
  readonly mode: 'write' | 'readWrite';
  /** At most three, all different from each other and from the output. */
  readonly inputs: readonly number[];
}

export interface Graph {
  /** The buffers' first contents, end to end. */
  readonly initial: readonly number[];
  readonly tasks: readonly Task[];
}

/** Goes through a graph's tasks again and again. Each round goes on where the round before it stopped. */
export interface Loop extends Graph {
  readonly kind: 'loop';
  readonly roundTasks: number;
  /** How many tasks are submitted before each wait. It divides `roundTasks`. */
  readonly waitTasks: number;
  /** A task's salt grows by this for every task that was submitted before it. */
  readonly drift: 0 | 1;
  /** Whether the kernel is `mix_slowly`, which takes the salt as its length. */
  readonly slow: boolean;
  readonly geometry: { readonly grid: number; readonly block: number };
}

/** Unless `changes` say otherwise, a round is the graph once, and one wait. */
export function loopOver(graph: Graph, changes: Partial<Omit<Loop, 'kind' | keyof Graph>> = {}): Loop {
  const { roundTasks = graph.tasks.length } = changes;
  const geometry = { grid: 1, block: BUFFER_WORDS };
  return {
    kind: 'loop',
    ...graph,
    roundTasks,
    waitTasks: roundTasks,
    drift: 0,
    slow: false,
    geometry,
    ...changes,
  };
}
