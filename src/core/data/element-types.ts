import { types } from 'node:util';
import type { FillPattern } from '../../../native/commands.js';
import { invalid } from '../../../places/validation.js';

/** The typed array that holds each element type in JavaScript. The 16-bit floats are held as their bits. */
export interface ArrayOf {
  int8: Int8Array;
  uint8: Uint8Array;
  int16: Int16Array;
  uint16: Uint16Array;
  int32: Int32Array;
  uint32: Uint32Array;
  int64: BigInt64Array;
  uint64: BigUint64Array;
  float32: Float32Array;
  float64: Float64Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
}

/** What data can hold. */
export type ElementType = keyof ArrayOf;
export type ElementArray = ArrayOf[ElementType];
export type ScalarOf<Type extends ElementType> = Type extends 'int64' | 'uint64' ? bigint | number : number;

/** The arrays whose numbers are rounded to this type, if it is a 16-bit float. */
export type FloatsFor<Type extends ElementType> = Type extends 'float16' | 'bfloat16'
  ? Float32Array | Float64Array
  : never;

type PlainType = Exclude<ElementType, 'float16' | 'bfloat16'>;
export type ElementTypeOf<Values> = Values extends Uint8ClampedArray
  ? 'uint8'
  : { [Type in PlainType]: Values extends ArrayOf[Type] ? Type : never }[PlainType];

interface ArrayClass {
  new (length: number): ElementArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): ElementArray;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

/** All that depends on an element type. One class, so that the submit path stays monomorphic. */
export class Element {
  readonly name: ElementType;
  readonly array: ArrayClass;
  readonly bytes: number;
  readonly isInteger: boolean;
  /** The range of the numbers that it accepts. For 64-bit integers, bigints reach further. */
  readonly #least: number;
  readonly #most: number;

  constructor(name: ElementType, array: ArrayClass, least: number, most: number) {
    this.name = name;
    this.array = array;
    this.bytes = array.BYTES_PER_ELEMENT;
    this.isInteger = name.includes('int');
    this.#least = least;
    this.#most = most;
  }

  acceptsInteger(value: unknown): boolean {
    return (
      typeof value === 'number' && value >= this.#least && value <= this.#most && Math.trunc(value) === value
    );
  }

  accepts(value: unknown): value is number | bigint {
    if (typeof value === 'number') {
      if (this.isInteger) return this.acceptsInteger(value);
      return (value >= this.#least && value <= this.#most) || !Number.isFinite(value);
    }
    if (typeof value !== 'bigint') return false;
    if (this.name === 'int64') return BigInt.asIntN(64, value) === value;
    return this.name === 'uint64' && BigInt.asUintN(64, value) === value;
  }

  get expectation(): string {
    if (!this.isInteger) return `a number within the range of ${this.name}`;
    if (this.bytes === 8) return `a bigint or safe integer within the range of ${this.name}`;
    return `an integer from ${this.#least} to ${this.#most}`;
  }

  holds(array: unknown): array is ElementArray {
    return types.isTypedArray(array) && elementOfArray(array)?.array === this.array;
  }

  get isNarrowFloat(): boolean {
    return this.bytes === 2 && !this.isInteger;
  }

  /** Gives an array that it holds as it is, and for a 16-bit float rounds any floats into a new one. Otherwise undefined. */
  convert(values: unknown): ElementArray | undefined {
    if (this.holds(values)) return values;
    if (!this.isNarrowFloat || !isFloatArray(values)) return undefined;
    const fractionBits = this.#fractionBits;
    const bits = new Uint16Array(values.length);
    for (let i = 0; i < bits.length; i++) bits[i] = narrowFloatBits(values[i] as number, fractionBits);
    return bits;
  }

  /** For the 16-bit floats. */
  get #fractionBits(): number {
    return this.name === 'float16' ? 10 : 7;
  }

  /** Writes the bits of an accepted value, as one or two words. */
  put(words: Int32Array, at: number, value: number | bigint): void {
    if (this.isInteger && typeof value === 'number') {
      words[at] = value;
      if (this.bytes === 8) words[at + 1] = Math.floor(value * 2 ** -32);
      return;
    }
    if (this.name === 'float32') asFloat32[0] = value as number;
    else if (this.name === 'float64') asFloat64[0] = value as number;
    else if (this.isInteger) asInt64[0] = value as bigint;
    else asWords[0] = narrowFloatBits(value as number, this.#fractionBits);
    words[at] = asWords[0] as number;
    if (this.bytes === 8) words[at + 1] = asWords[1] as number;
  }

  patternOf(value: number | bigint): FillPattern {
    this.put(asWords, 0, value);
    const [low = 0, high = 0] = asWords;
    if (this.bytes === 8) return [low, high];
    const word =
      this.bytes === 4 ? low : this.bytes === 2 ? (low & 0xffff) * 0x10001 : (low & 0xff) * 0x1010101;
    return [word, word];
  }
}

/** It goes by the tag, so that a `Float16Array` counts too where Node.js has one. */
function isFloatArray(array: unknown): array is ArrayLike<number> {
  return types.isTypedArray(array) && array[Symbol.toStringTag].startsWith('Float');
}

const FLOAT64_BIAS = 1023;

const asWords = new Int32Array(2);
const asFloat32 = new Float32Array(asWords.buffer);
const asFloat64 = new Float64Array(asWords.buffer);
const asInt64 = new BigInt64Array(asWords.buffer);

/** The nearest 16-bit float with that many fraction bits. A tie goes to the even one, and too large a value to infinity. */
function narrowFloatBits(value: number, fractionBits: number): number {
  if (Number.isNaN(value)) return 0x7fff;
  const mostExponent = (1 << (14 - fractionBits)) - 1;
  const leastExponent = 1 - mostExponent;
  asFloat64[0] = value;
  const high = asWords[1] as number;
  const sign = (high >>> 16) & 0x8000;
  const exponent = Math.max(((high >>> 20) & 0x7ff) - FLOAT64_BIAS, leastExponent);
  if (exponent > mostExponent) return sign | (0x8000 - (1 << fractionBits));

  // The addition does the rounding: the last bit of this power of two is worth as much as the last bit of the result.
  asWords[0] = 0;
  asWords[1] = (exponent - fractionBits + 52 + FLOAT64_BIAS) << 20;
  asFloat64[0] += Math.abs(value);
  // The implicit leading bit carries into the exponent field, which also covers subnormals and rounding up.
  return sign | (((exponent - leastExponent) << fractionBits) + asWords[0]);
}

const SAFE = Number.MAX_SAFE_INTEGER;
const MOST_FLOAT32 = (2 - 2 ** -23) * 2 ** 127;
const MOST_BFLOAT16 = (2 - 2 ** -7) * 2 ** 127;

/** In the order of their numbers in execplace.h, from 1. */
export const ELEMENTS: readonly Element[] = [
  new Element('int8', Int8Array, -128, 127),
  new Element('uint8', Uint8Array, 0, 255),
  new Element('int16', Int16Array, -32768, 32767),
  new Element('uint16', Uint16Array, 0, 65535),
  new Element('int32', Int32Array, -(2 ** 31), 2 ** 31 - 1),
  new Element('uint32', Uint32Array, 0, 2 ** 32 - 1),
  new Element('int64', BigInt64Array, -SAFE, SAFE),
  new Element('uint64', BigUint64Array, 0, SAFE),
  // 3.4028235e38, as FLT_MAX is commonly written, is a little more than the float and rounds to it.
  new Element('float32', Float32Array, -MOST_FLOAT32 - 2 ** 102, MOST_FLOAT32 + 2 ** 102),
  new Element('float64', Float64Array, -Infinity, Infinity),
  new Element('float16', Uint16Array, -65504, 65504),
  new Element('bfloat16', Uint16Array, -MOST_BFLOAT16, MOST_BFLOAT16),
];

const BY_NAME = new Map<unknown, Element>(ELEMENTS.map((element) => [element.name, element]));

export function findElement(name: unknown): Element | undefined {
  return BY_NAME.get(name);
}

export function checkElement(name: unknown): Element {
  const element = findElement(name);
  if (!element) throw invalid('dtype', `one of ${ELEMENTS.map((each) => each.name).join(', ')}`, name);
  return element;
}

/** Goes by the array's `toStringTag`, which also works for Buffers and for arrays from other realms. */
export function elementOfArray(array: NodeJS.TypedArray): Element | undefined {
  const tag = array[Symbol.toStringTag].replace('Clamped', '');
  return ELEMENTS.find((element) => element.array.name === tag);
}
