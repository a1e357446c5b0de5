// Divides a call of `parallelFor` into what its kernel's source depends on, and the arguments of each launch.
import type { DataAccess } from '../../core/data/logical-data.js';
import { rowsOf } from '../../core/data/tiling.js';
import type { LoopParameter, LoopSpec } from '../../core/launch.js';
import type { Blocks, Steps } from '../../work/loops/work-division.js';
import { type Binding, productOf, rowLengthOf, withoutTokens } from './bindings.js';
import type { CheckedLoopOptions } from './loop-options.js';

/** One call, with its arguments checked. */
export interface LoopCall extends CheckedLoopOptions {
  readonly body: string;
  readonly bindings: readonly Binding[];
  readonly shape: readonly number[];
  readonly threads: number;
  readonly checksBounds: boolean;
  readonly isFinish?: true;
}

/** The rows that one launch of a loop covers. */
export interface LoopChunk {
  readonly firstRow: number;
  readonly endRow: number;
  readonly blocks: Blocks;
  /** Whether other launches have the other rows. */
  readonly isShared: boolean;
  /** For each reduction, data with an element for each block. */
  readonly partials: readonly DataAccess[];
  readonly steps: Steps | undefined;
  /** If its steps are rounds: for each reduction, data that keeps every thread's accumulator between them. */
  readonly carries: readonly DataAccess[];
}

/** The most elements for offsets of 32 bits. It leaves room for the last block to reach beyond the end. */
const MOST_NARROW = 2 ** 30;

function isWide({ shape, bindings }: LoopCall): boolean {
  const isLarge = (binding: Binding) =>
    binding.kind === 'data' && binding.access.data.bytes > MOST_NARROW * binding.element.bytes;
  return productOf(shape) > MOST_NARROW || bindings.some(isLarge);
}

function hasAliases(all: readonly Binding[]): boolean {
  const bindings = withoutTokens(all);
  for (const writer of bindings) {
    if (!writer.access?.writes) continue;
    for (const other of bindings) {
      if (other !== writer && other.access?.data.whole === writer.access.data.whole) return true;
    }
  }
  return false;
}

export function specOf(call: LoopCall, { steps }: LoopChunk): LoopSpec {
  const { body, preamble, headers, bindings, shape, threads, checksBounds } = call;
  return {
    body,
    preamble,
    headers,
    rank: shape.length,
    threads,
    checksBounds,
    isWide: isWide(call),
    hasAliases: hasAliases(bindings),
    step: steps?.kind,
    isFinish: call.isFinish ?? false,
    parameters: bindings.map(parameterOf),
  };
}

function parameterOf(binding: Binding): LoopParameter {
  const { kind, name } = binding;
  if (kind === 'token') return { kind, name };
  if (kind === 'scalar') return { kind, name, element: binding.element };
  if (kind === 'reduction')
    return { kind, name, element: binding.element, combine: binding.combiner.combine };
  const { writes, data } = binding.access;
  return { kind, name, element: binding.element, writes, rank: data.shape.length };
}

/** The call's spec, apart from its body, as a flat list. Every call needs it to find its kernel, so it must be cheap. */
export function traitsOf(call: LoopCall): unknown[] {
  const { preamble, headers, bindings, shape, threads, checksBounds } = call;
  const traits: unknown[] = [shape.length, threads, checksBounds, isWide(call), hasAliases(bindings)];
  traits.push(preamble, headers.length);
  for (const header of headers) traits.push(...header);
  for (const binding of bindings) {
    if (binding.kind === 'token') traits.push(binding.kind);
    else traits.push(binding.kind, binding.name, binding.element);
    if (binding.kind === 'data') traits.push(binding.access.writes, binding.access.data.shape.length);
    if (binding.kind === 'reduction') traits.push(binding.combiner.combine);
  }
  return traits;
}

/** In the order of the parameters that `sourceOf` declares. Tokens are not among them. */
export function argumentsOf(
  { bindings, shape }: LoopCall,
  chunk: LoopChunk,
  report: DataAccess | undefined,
): unknown[] {
  const { firstRow, endRow, blocks, isShared, partials, steps, carries } = chunk;
  const args: unknown[] = [firstRow, (endRow - firstRow) * rowLengthOf(shape), blocks.each];
  if (steps) args.unshift(0, steps.count, steps.blocks);
  for (let axis = 1; axis < shape.length; axis++) args.push(shape[axis]);
  let reductions = 0;
  if (report) args.push(report);
  for (const binding of bindings) {
    if (binding.kind === 'token') continue;
    if (binding.kind === 'scalar') args.push(binding.value);
    else if (binding.kind === 'reduction') {
      args.push(partials[reductions], binding.combiner.identity);
      if (carries.length > 0) args.push(carries[reductions]);
      reductions++;
    } else {
      const { access } = binding;
      args.push(access);
      for (const extent of access.data.shape) args.push(extent);
      if (report) args.push(...(isShared && access.writes ? [firstRow, endRow] : [0, rowsOf(access.data)]));
    }
  }
  return args;
}
