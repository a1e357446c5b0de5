// What users see of loops whose iterations run in parallel.
import type { Access, Reduction } from '../../core/data/data.js';
import type { ElementArray } from '../../core/data/element-types.js';
import type { ExecutorOptions, Task } from '../../work/tasks/task.js';

/** Up to three extents, for the indices `i`, `j` and `k`. With none, the body runs once. */
export type LoopShape = number | readonly number[];

/**
 * By their names in the body. A number is a `double` there, a bigint a `long long`, and a typed array of one element
 * a scalar of its type.
 */
export type LoopArguments = Readonly<
  Record<string, Access | Reduction | number | bigint | boolean | ElementArray>
>;

export interface LoopOptions {
  /** CUDA C++ at file scope, ahead of the body: `#include` lines, constants and `__device__` functions. */
  preamble?: string | undefined;
  /** The text of each file that the preamble includes, by its name. */
  headers?: Readonly<Record<string, string>> | undefined;
  /** What errors and traces call the loop, in place of its executor's name. */
  name?: string | undefined;
}

export interface GridOptions extends ExecutorOptions {
  /** Each place gets one run of rows, or with `'cyclic'` several that are spread over the first axis. */
  shares?: 'blocked' | 'cyclic' | undefined;
}

/** Several places that share each loop's first axis, in proportion to their SMs. */
export interface Grid {
  /** Data that is written must have the loop's first extent, and an iteration may touch only row `i` of it. */
  parallelFor(shape: LoopShape, args: LoopArguments, body: string, options?: LoopOptions): Task;
}
