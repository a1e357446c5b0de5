// One call of `parallelFor`, and the arguments that it gives each launch.
import type { DataAccess } from '../../core/data/logical-data.js';
import { rowsOf } from '../../core/data/tiling.js';
import type { LoopSpec } from '../../core/launch.js';
import type { LaunchGeometry } from '../../work/kernels/geometry.js';
import type { Kernel } from '../../work/kernels/kernel.js';
import type { Blocks, RowRange, Steps } from '../../work/loops/work-division.js';
import { type Binding, rowLengthOf } from './bindings.js';

/** One call, with its arguments checked. It shares no object with the caller, who may change those afterwards. */
export interface LoopCall extends Pick<LoopSpec, 'body' | 'preamble' | 'headers' | 'hasAliases'> {
  readonly bindings: readonly Binding[];
  readonly shape: readonly number[];
  readonly name: string | undefined;
}

/** The rows that one launch of a loop covers. */
export interface LoopChunk extends RowRange {
  readonly blocks: Blocks;
  readonly steps: Steps | undefined;
  /** Whether other launches have the other rows. */
  readonly isShared: boolean;
}

/** One launch of a loop, apart from its data and scalars. */
export interface LoopLaunch extends LoopChunk {
  readonly kernel: Kernel;
  readonly geometry: LaunchGeometry;
  /** The arguments that come before the call's own. */
  readonly leading: readonly number[];
}

/** The data that one launch uses besides the call's own. */
export interface Scratch {
  /** For each reduction, data with an element for each block. A launch with none writes the reductions' results. */
  readonly partials: readonly DataAccess[];
  /** If its steps are rounds: for each reduction, data that keeps every thread's accumulator between them. */
  readonly carries: readonly DataAccess[];
  readonly report: DataAccess | undefined;
}

export function leadingArgumentsOf(shape: readonly number[], chunk: LoopChunk): number[] {
  const { firstRow, endRow, blocks, steps } = chunk;
  const range = [firstRow, (endRow - firstRow) * rowLengthOf(shape), blocks.each, ...shape.slice(1)];
  return steps ? [0, steps.count, steps.blocks, ...range] : range;
}

/** In the order of the parameters that `sourceOf` declares. Tokens are not among them. */
export function argumentsOf(
  { kernel, leading, firstRow, endRow, isShared }: LoopLaunch,
  bindings: readonly Binding[],
  { partials, carries, report }: Scratch,
): unknown[] {
  // Made at its final length, since growing it would cost more than filling it.
  const args = new Array<unknown>(kernel.params.length);
  let at = 0;
  for (; at < leading.length; at++) args[at] = leading[at];
  if (report) args[at++] = report;
  let reductions = 0;
  for (let position = 0; position < bindings.length; position++) {
    const { kind, access, value } = bindings[position] as Binding;
    if (access === undefined) args[at++] = value;
    else if (kind === 'data') {
      const { shape } = access.data;
      args[at++] = access;
      for (let axis = 0; axis < shape.length; axis++) args[at++] = shape[axis];
      if (!report) continue;
      const hasOwnRows = isShared && access.writes;
      args[at++] = hasOwnRows ? firstRow : 0;
      args[at++] = hasOwnRows ? endRow : rowsOf(access.data);
    } else if (kind === 'reduction') {
      args[at++] = partials.length > 0 ? partials[reductions] : access;
      args[at++] = value;
      if (carries.length > 0) args[at++] = carries[reductions];
      reductions++;
    }
  }
  return args;
}
