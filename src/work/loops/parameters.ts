// The parameters of a generated kernel, and which of a launch's arguments each one gets.
import type { Element, ElementType } from '../../core/data/element-types.js';
import type { Param } from '../kernels/params.js';

const TYPES: Record<ElementType, string> = {
  int8: 'signed char',
  uint8: 'unsigned char',
  int16: 'short',
  uint16: 'unsigned short',
  int32: 'int',
  uint32: 'unsigned',
  int64: 'long long',
  uint64: 'unsigned long long',
  float32: 'float',
  float64: 'double',
  float16: 'execplace_loop::Float16',
  bfloat16: 'execplace_loop::BFloat16',
};

/** A scalar with no element type is a `bool`. */
export const typeOf = (name: ElementType | undefined): string => (name ? TYPES[name] : 'bool');

/** An argument of one of the launches that a kernel stands for. */
export interface Origin {
  readonly launch: number;
  readonly index: number;
}

export interface Parameter extends Origin {
  readonly param: Param;
  readonly declaration: string;
}

/**
 * Goes through one launch's arguments in order, and adds a parameter for each that is not skipped. Parameters are
 * numbered, so that no name of the user's can clash.
 */
export class ArgumentReader {
  readonly #parameters: Parameter[];
  readonly #launch: number;
  readonly #mayAlias: boolean;
  #index = 0;

  constructor(parameters: Parameter[], launch: number, mayAlias: boolean) {
    this.#parameters = parameters;
    this.#launch = launch;
    this.#mayAlias = mayAlias;
  }

  skip(count: number): void {
    this.#index += count;
  }

  scalar(type: ElementType | undefined): string {
    return this.#add(type ?? 'bool', typeOf(type));
  }

  pointer({ name }: Element, writes: boolean): string {
    const qualifier = writes ? '' : 'const ';
    return this.#add(
      `${qualifier}${name}*`,
      `${qualifier}${TYPES[name]}*${this.#mayAlias ? '' : ' __restrict__'}`,
    );
  }

  report(): string {
    return this.#add('int64*', 'execplace_loop::Report*');
  }

  #add(param: Param, type: string): string {
    const name = `p${this.#parameters.length}`;
    const declaration = `${type} ${name}`;
    this.#parameters.push({ param, declaration, launch: this.#launch, index: this.#index++ });
    return name;
  }
}
