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
  readonly name: string;
  /** The buffers' first contents, end to end. Each round goes on from what the round before it left. */
  readonly initial: Uint32Array;
  readonly tasks: readonly Task[];
}
