// Generates the source of a kernel that has several stages.
//
// A stage must give the bits that it gives alone, so the compiler may carry nothing from one stage into the next: no
// product to contract with a sum, and no common subexpression. Whatever stages share is therefore combined with a zero
// that is known only at run time, in an expression that differs for each stage.
import { checkElement, type Element } from '../../core/data/element-types.js';
import type { LoopSpec } from '../../core/launch.js';
import type { Generated } from '../kernels/generated.js';
import { ArgumentReader, type Origin, type Parameter, typeOf } from '../loops/parameters.js';
import { blockCode, INDICES, kernelOf, type Range, rangeLengthOf, readRange } from '../loops/source.js';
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
 * guard the iteration's number in its round, how many iterations were left at the round's start, and any flag.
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

    const own = new ArgumentReader(this.#parameters, stages.length, false);
    const zero = `[[maybe_unused]] const int zero = ${own.scalar('int32')};`;
    const [test, stop] = this.#guardCode(own);
    const prologue = ranges.map((range, number) => {
      const code = codes[number] as StageCode;
      return blockCode(range, '0', [code], code.call(INDICES.slice(0, code.spec.rank)));
    });
    // Finishing a reduction changes nothing yet, so it may hide the guard's loads.
    const finishes = stages.findIndex(({ loop }, number) => number >= scalars || !loop.isFinish);
    prologue.splice(finishes < 0 ? scalars : finishes, 0, stop);
    const statements = [zero, test, this.#loadScalars(), ...prologue, this.#storeScalars()];
    if (stages.length > scalars) statements.push(this.#pointwiseCode(leadRange, codes.slice(scalars)));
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
    return isScalar ? { pointer: `(held${index} + ${zeroOf(number)})` } : { element: `own${index}` };
  }

  /** The statement that reads whether the loop has stopped, and the one that acts on it. */
  #guardCode(own: ArgumentReader): [test: string, stop: string] {
    const { guard } = this.#spec;
    if (!guard) return ['', ''];
    const [iteration, left] = [own.scalar('int64'), own.pointer(INT64, guard.flag !== undefined)];
    const isLive = `const bool isLive = (${iteration} < *${left})`;
    if (!guard.flag) return [`${isLive};`, 'if (!isLive) return;'];
    // The other blocks stop too, whether they read the old count or the new one.
    const note = `if (blockIdx.x == 0 && threadIdx.x == 0 && ${iteration} < *${left}) *${left} = ${iteration};`;
    return [`${isLive} & (*${own.pointer(guard.flag, false)} != 0);`, `if (!isLive) { ${note} return; }`];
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
    const { stages, scalars } = this.#spec;
    return `if (blockIdx.x == 0 && threadIdx.x == 0) {
    ${this.#eachHeld(true, (index, _, pointer) => pointer !== undefined && `*${pointer} = held${index}[0];`)}
  }
  ${scalars > 0 && stages.length > scalars ? '__syncthreads();' : ''}`;
  }

  /**
   * The compiler drops the load of an element that a stage is sure to overwrite. It could drop a stage's unused result
   * too, and then contract the rest of that stage differently, so `seen` pretends to use them all.
   */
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
    return `int seen = 0;
${blockCode(range, 'blockIdx.x', codes, iteration.join('\n    '))}
if (seen & zero) __trap();`;
  }

  #callCode(number: number, { spec, call }: StageCode): string {
    const { stages, scalars, held } = this.#spec;
    const opaque = (value: string) => `execplace_loop::opaque(${value}, ${zeroOf(number)})`;
    const indices = INDICES.slice(0, spec.rank).map((index) =>
      number === scalars ? index : opaque(`static_cast<execplace_loop::Offset>(${index})`),
    );
    const [copies, results] = [new Set<string>(), new Set<string>()];
    for (const [position, parameter] of spec.parameters.entries()) {
      const index = stages[number]?.held[position];
      if (index === undefined || held[index]?.isScalar) continue;
      copies.add(`auto own${index} = ${opaque(`held${index}`)};`);
      if (parameter.kind === 'data' && parameter.writes)
        results.add(`held${index} = own${index}; seen ^= execplace_loop::bitsOf(own${index});`);
    }
    return `{ ${[...copies, call(indices), ...results].join('\n      ')} }`;
  }
}

const INT64 = checkElement('int64');

const zeroOf = (stage: number) => `zero * ${stage + 1}`;
