// What calls of `parallelFor` have in common if they differ only in their data and scalars: their kernels and launches.
import { isDeepStrictEqual } from 'node:util';
import type { Element } from '../../core/data/element-types.js';
import type { LoopParameter, LoopSpec } from '../../core/launch.js';
import type { GeneratedKernels } from '../../work/kernels/generated.js';
import { finishOf, KERNEL_NAME, sourceOf } from '../../work/loops/source.js';
import { blocksFor, divideRows, stepsFor, threadsAt } from '../../work/loops/work-division.js';
import { countOf } from '../handles/shapes.js';
import { type Binding, type Form, formOf, hasForm, MOST_NARROW, rowLengthOf } from './bindings.js';
import { type LoopCall, type LoopChunk, type LoopLaunch, leadingArgumentsOf } from './loop-call.js';
import { loopNameOf } from './loop-name.js';

/** All that a plan depends on of one place, or of a choice of places. */
export interface PlaceTraits {
  /** Undefined at the host. */
  readonly smCount: number | undefined;
  readonly isPreemptible: boolean;
}

/** The places that share a loop's rows. Each gets one range of rows in each round. */
export interface Division {
  readonly places: readonly PlaceTraits[];
  readonly rounds: number;
}

/** It refers to no data, executor or place, so it serves all of a scheduler's scopes and keeps none of them alive. */
export class LoopPlan {
  readonly spec: LoopSpec;
  readonly forms: readonly Form[];
  /** One for each range of rows. */
  readonly ranges: readonly LoopLaunch[];
  /** Where each range's blocks start among all of the loop's, followed by the number of those. */
  readonly blockEdges: readonly number[];
  /** A loop of one block that combines the blocks' partial results. It runs at the place that has the last rows. */
  readonly finish: LoopLaunch | undefined;
  /** Whether it is one launch, which gets nothing but the call's own data and scalars. Most loops are. */
  readonly isSimple: boolean;
  readonly #shape: readonly number[];
  readonly #division: Division;

  constructor(kernels: GeneratedKernels, call: LoopCall, division: Division, checksBounds: boolean) {
    const { body, preamble, headers, shape, bindings, hasAliases } = call;
    const spec: LoopSpec = {
      body,
      preamble,
      headers,
      rank: shape.length,
      threads: threadsAt(division.places[0]?.smCount),
      checksBounds,
      isWide: countOf(shape) > MOST_NARROW || bindings.some(({ isWide }) => isWide),
      hasAliases,
      step: undefined,
      isFinish: false,
      parameters: bindings.map(parameterOf),
    };
    const reductions = spec.parameters.filter((parameter) => parameter.kind === 'reduction');
    const chunks = chunksOf(shape, division, reductions.length > 0);
    const blockEdges = [0];
    for (const { blocks } of chunks) blockEdges.push((blockEdges.at(-1) as number) + blocks.count);
    const count = blockEdges.at(-1) as number;

    const launchOf = (extents: readonly number[], chunk: LoopChunk, isFinish: boolean): LoopLaunch => {
      const { owner, firstRow, endRow, blocks, steps, isShared } = chunk;
      // A finish has its loop's name, so its kernel is one of that loop's variants.
      const kernel = kernels.find(KERNEL_NAME, body, traitsOf(spec, steps?.kind, isFinish), () => ({
        ...sourceOf(isFinish ? finishSpecOf(spec, reductions) : { ...spec, step: steps?.kind }),
        title: loopNameOf(call),
      }));
      const geometry = { grid: blocks.count, block: spec.threads };
      const leading = leadingArgumentsOf(extents, chunk);
      return { owner, firstRow, endRow, blocks, steps, isShared, kernel, geometry, leading };
    };
    this.spec = spec;
    this.forms = bindings.map(formOf);
    this.ranges = chunks.map((chunk) => launchOf(shape, chunk, false));
    this.blockEdges = blockEdges;
    this.finish =
      reductions.length > 0 && count > 1
        ? launchOf([count], oneBlockOf(count, (chunks.at(-1) as LoopChunk).owner), true)
        : undefined;
    this.isSimple =
      chunks.length === 1 &&
      !this.finish &&
      !chunks[0]?.steps &&
      !checksBounds &&
      bindings.every(({ kind }) => kind !== 'token');
    this.#shape = shape;
    this.#division = division;
  }

  /** Whether a call with this plan's body would get an equal plan. */
  serves({ shape, bindings, hasAliases, preamble, headers }: LoopCall, division: Division): boolean {
    const { spec, forms } = this;
    if (shape.length !== spec.rank || bindings.length !== forms.length) return false;
    for (let axis = 0; axis < shape.length; axis++) {
      if (shape[axis] !== this.#shape[axis]) return false;
    }
    for (let at = 0; at < forms.length; at++) {
      if (!hasForm(bindings[at] as Binding, forms[at] as Form)) return false;
    }
    return (
      hasAliases === spec.hasAliases &&
      preamble === spec.preamble &&
      (headers === spec.headers || isDeepStrictEqual(headers, spec.headers)) &&
      (division === this.#division || isSameDivision(division, this.#division))
    );
  }
}

function isSameDivision({ places, rounds }: Division, other: Division): boolean {
  const isSame = ({ smCount, isPreemptible }: PlaceTraits, at: number) =>
    smCount === other.places[at]?.smCount && isPreemptible === other.places[at]?.isPreemptible;
  return rounds === other.rounds && places.length === other.places.length && places.every(isSame);
}

function parameterOf({ kind, name, element, writes, rank, combine }: Form): LoopParameter {
  if (kind === 'token') return { kind, name };
  if (kind === 'scalar') return { kind, name, element };
  if (kind === 'reduction') return { kind, name, element: element as Element, combine: combine as string };
  return { kind, name, element: element as Element, writes, rank };
}

/** What tells one kernel from the others of its loop's body, as a flat list. */
function traitsOf(spec: LoopSpec, step: LoopSpec['step'], isFinish: boolean): unknown[] {
  const { rank, threads, checksBounds, isWide, hasAliases, preamble, headers, parameters } = spec;
  const traits: unknown[] = [rank, threads, checksBounds, isWide, hasAliases, step, isFinish];
  traits.push(preamble, headers.length);
  for (const header of headers) traits.push(...header);
  for (const parameter of parameters) {
    if (parameter.kind === 'token') traits.push(parameter.kind);
    else traits.push(parameter.kind, parameter.name, parameter.element);
    if (parameter.kind === 'data') traits.push(parameter.writes, parameter.rank);
    if (parameter.kind === 'reduction') traits.push(parameter.combine);
  }
  return traits;
}

function chunksOf(shape: readonly number[], { places, rounds }: Division, reduces: boolean): LoopChunk[] {
  const weights = places.map(({ smCount }) => smCount ?? 1);
  const ranges = divideRows(shape[0] ?? 1, weights, places.length > 1 ? rounds : 1);
  return ranges.map(({ owner, firstRow, endRow }) => {
    const { smCount, isPreemptible } = places[owner] as PlaceTraits;
    const blocks = blocksFor((endRow - firstRow) * rowLengthOf(shape), smCount, reduces);
    const steps = isPreemptible && smCount ? stepsFor(blocks, smCount) : undefined;
    return { owner, firstRow, endRow, blocks, steps, isShared: ranges.length > 1 };
  });
}

function oneBlockOf(rows: number, owner: number): LoopChunk {
  const blocks = { count: 1, each: rows };
  return { owner, firstRow: 0, endRow: rows, blocks, steps: undefined, isShared: false };
}

function finishSpecOf(
  loop: LoopSpec,
  totals: readonly Extract<LoopParameter, { kind: 'reduction' }>[],
): LoopSpec {
  const { body, names } = finishOf(totals.length);
  const partials = totals.map(({ element }) => ({ kind: 'data', element, writes: false, rank: 1 }) as const);
  const parameters = [...totals, ...partials].map((each, at) => ({ ...each, name: names[at] as string }));
  return { ...loop, body, rank: 1, checksBounds: false, isWide: false, isFinish: true, parameters };
}
