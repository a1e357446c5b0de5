// Generates the source of a kernel that has several stages.
//
// A stage must give the bits that it gives alone. Plain loops round after every operation, so only one thing could change
// them: the compiler's evaluating a function of a constant that an earlier stage wrote. So whatever passes between stages is
// combined with a zero that is known only at run time.
import { checkElement, type Element } from '../../core/data/element-types.js';
import type { LoopSpec } from '../../core/launch.js';
import type { Generated } from '../kernels/generated.js';
import { ArgumentReader, type Origin, type Parameter, typeOf } from '../loops/parameters.js';
import { blockCode, kernelOf, type Range, rangeLengthOf, readRange } from '../loops/source.js';
import { type Location, type StageCode, StageWriter } from '../loops/stage-code.js';

/** Data that the kernel holds: in shared memory if a scalar stage writes it, and otherwise in a register of each thread. */
export interface Held {
  readonly element: Element;
  readonly isScalar: boolean;
  /** A temporary has no memory. */
  readonly hasMemory: boolean;
}

/** Lets a kernel do nothing in those iterations of a device loop's round that come after the loop has stopped. */
export interface Guard {
  /** The type of the loop's flag, for the kernel that starts an iteration and tests it. */
  readonly flag: Element | undefined;
  /** Whether its scalars must be stored by the block that reads their old values last. Otherwise any block may. */
  readonly countsBlocks: boolean;
}

export interface FusedSpec {
  /** Each with the index in `held` of its parameters' data, by their positions. */
  readonly stages: readonly { readonly loop: LoopSpec; readonly held: readonly (number | undefined)[] }[];
  /** How many of the stages are scalar. They come first. */
  readonly scalars: number;
  readonly lead: number;
  readonly held: readonly Held[];
  readonly guard: Guard | undefined;
}

/**
 * The origins' launches are the stages, and after them one with the kernel's own arguments. Those are a zero, and for a
 * guard the iteration's number in its round, the loop's state (see repetition.ts), and any flag.
 */
export const fusedSourceOf = (spec: FusedSpec): Generated & { readonly origins: readonly Origin[] } =>
  new FusedWriter(spec).write();

class FusedWriter {
  readonly #spec: FusedSpec;
  readonly #parameters: Parameter[] = [];
  /** By index in `held`: the parameter that points to its memory. */
  readonly #pointers: (string | undefined)[] = [];
  /** The held scalars that a stage may leave as they are. */
  readonly #loaded = new Set<number>();

  constructor(spec: FusedSpec) {
    this.#spec = spec;
  }

  write(): ReturnType<typeof fusedSourceOf> {
    const { stages, scalars, lead } = this.#spec;
    const readers = stages.map((_, number) => new ArgumentReader(this.#parameters, number, false));
    const rangeOf = (number: number) => readRange(this.#loopOf(number), readers[number] as ArgumentReader);
    // The lead's range goes first, where a lane expects the steps.
    const leadRange = rangeOf(lead);
    const ranges = stages
      .slice(0, scalars)
      .map((_, number) => (number === lead ? leadRange : rangeOf(number)));
    const codes = readers.map((reader, number) => {
      const loop = this.#loopOf(number);
      if (number >= scalars && number !== lead) reader.skip(rangeLengthOf(loop));
      return new StageWriter(loop, number, reader, (...use) => this.#locate(number, reader, ...use)).write();
    });

    // These pointers are not restricted, or their loads could start before the kernel has awaited its predecessor.
    const own = new ArgumentReader(this.#parameters, stages.length, true);
    const zero = `[[maybe_unused]] const int zero = ${own.scalar('int32')};`;
    const { test, stop, storesScalars } = this.#guardCode(own);
    const prologue = ranges.map((range, number) => {
      const code = codes[number] as StageCode;
      return blockCode(range, '0', [code], code.call);
    });
    // Finishing a reduction changes nothing yet, so it may hide the guard's loads.
    const finishes = stages.findIndex(({ loop }, number) => number >= scalars || !loop.isFinish);
    prologue.splice(finishes < 0 ? scalars : finishes, 0, stop);
    const hasPointwise = stages.length > scalars;
    const statements = [
      zero,
      test,
      this.#loadScalars(),
      ...prologue,
      scalars > 0 && hasPointwise ? '__syncthreads();' : '',
      `const bool storesScalars = threadIdx.x == 0 && ${storesScalars};`,
      hasPointwise ? this.#pointwiseCode(leadRange, codes.slice(scalars)) : '',
      this.#storeScalars(),
    ];
    return {
      ...kernelOf(leadRange.spec, this.#parameters, codes, statements.join('\n')),
      origins: this.#parameters,
    };
  }

  #loopOf(number: number): LoopSpec {
    return this.#spec.stages[number]?.loop as LoopSpec;
  }

  #locate(
    number: number,
    reader: ArgumentReader,
    position: number,
    element: Element,
    writes: boolean,
  ): Location {
    const index = this.#spec.stages[number]?.held[position];
    if (index === undefined) return { pointer: reader.pointer(element, writes) };
    const { isScalar, hasMemory } = this.#spec.held[index] as Held;
    if (hasMemory && !this.#pointers[index]) {
      this.#pointers[index] = reader.pointer(element, true);
      if (this.#loopOf(number).parameters[position]?.kind === 'data') this.#loaded.add(index);
    } else {
      reader.skip(1);
    }
    return isScalar ? { pointer: `(held${index} + ${zeroOf(number)})` } : { element: `held${index}` };
  }

  /** The statements that read whether the loop has stopped and act on that, and the test for the block that stores. */
  #guardCode(own: ArgumentReader): { test: string; stop: string; storesScalars: string } {
    const { guard } = this.#spec;
    const isFirstBlock = 'blockIdx.x == 0';
    if (!guard) return { test: '', stop: '', storesScalars: isFirstBlock };
    const { flag, countsBlocks } = guard;
    const [iteration, state] = [own.scalar('int64'), own.pointer(INT64, flag !== undefined || countsBlocks)];
    const isWithin = `${iteration} < ${state}[0]`;
    // The other blocks stop too, whether they read the old count or the new one.
    const lowerCount = `if (${isFirstBlock} && threadIdx.x == 0 && ${isWithin}) ${state}[0] = ${iteration};`;
    const isLastBlock = `atomicInc(reinterpret_cast<unsigned*>(${state} + 1), gridDim.x - 1) == gridDim.x - 1`;
    return {
      test: `const bool isLive = (${isWithin})${flag ? ` & (*${own.pointer(flag, false)} != 0)` : ''};`,
      stop: `if (!isLive) { ${flag ? lowerCount : ''} return; }`,
      storesScalars: countsBlocks ? isLastBlock : isFirstBlock,
    };
  }

  #eachHeld(
    isScalar: boolean,
    lineOf: (index: number, type: string, pointer?: string) => string | false,
  ): string {
    return this.#spec.held
      .flatMap(
        (held, index) =>
          (held.isScalar === isScalar && lineOf(index, typeOf(held.element.name), this.#pointers[index])) ||
          [],
      )
      .join('\n    ');
  }

  /** Each gets two elements. With one, the compiler would know the index. */
  #loadScalars(): string {
    return `${this.#eachHeld(true, (index, type) => `__shared__ ${type} held${index}[2];`)}
  if (threadIdx.x == 0) {
    ${this.#eachHeld(true, (index, _, pointer) => this.#loaded.has(index) && `held${index}[0] = *${pointer};`)}
  }`;
  }

  #storeScalars(): string {
    return `if (storesScalars) {
    ${this.#eachHeld(true, (index, _, pointer) => pointer !== undefined && `*${pointer} = held${index}[0];`)}
  }`;
  }

  /** The compiler drops the load of an element that a stage is sure to overwrite. */
  #pointwiseCode(range: Range, codes: readonly StageCode[]): string {
    const calls = codes.map((code, at) => this.#callCode(this.#spec.scalars + at, code));
    const iteration = [
      this.#eachHeld(
        false,
        (index, type, pointer) => `${type} held${index}${pointer ? ` = ${pointer}[n]` : '{}'};`,
      ),
      ...calls,
      this.#eachHeld(false, (index, _, pointer) => pointer !== undefined && `${pointer}[n] = held${index};`),
    ];
    return blockCode(range, 'blockIdx.x', codes, iteration.join('\n    '));
  }

  /** A stage's call, and the statements that hide its results from later stages. */
  #callCode(number: number, { spec, call }: StageCode): string {
    const { stages, held } = this.#spec;
    const results = spec.parameters.flatMap((parameter, position) => {
      const index = stages[number]?.held[position];
      const isResult =
        index !== undefined && !held[index]?.isScalar && parameter.kind === 'data' && parameter.writes;
      return isResult ? `held${index} = execplace_loop::opaque(held${index}, ${zeroOf(number)});` : [];
    });
    return [call, ...(number < stages.length - 1 ? results : [])].join(' ');
  }
}

const INT64 = checkElement('int64');

const zeroOf = (stage: number) => `zero * ${stage + 1}`;
