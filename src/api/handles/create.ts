// Makes logical data from the arguments of `scheduler.data` and `scheduler.token`.
import { types } from 'node:util';
import { checkBoolean, checkOptions, invalid, isIntegerIn } from '../../../places/validation.js';
import type { TokenOptions } from '../../core/data/data.js';
import {
  checkElement,
  type Element,
  type ElementType,
  elementOfArray,
  type ScalarOf,
} from '../../core/data/element-types.js';
import { DataState } from '../../core/data/logical-data.js';
import type { Runtime } from '../runtime.js';
import { DataHandle, TokenHandle } from './handles.js';

export interface ArrayOptions<Type extends ElementType> extends TokenOptions {
  /** Defaults to one dimension. */
  shape?: readonly number[] | undefined;
  /** Says that a `Uint16Array` holds the bits of `float16` or `bfloat16` values. */
  dtype?: Type | undefined;
}

export interface DataDescription<Type extends ElementType> extends TokenOptions {
  dtype: Type;
  shape: readonly number[];
  /** The value of every element. Without it, the data must be written before it is read. */
  fill?: ScalarOf<Type> | undefined;
}

function checkShape(shape: unknown): readonly number[] {
  const extents: unknown[] | undefined = Array.isArray(shape) ? Array.from(shape) : undefined;
  if (!extents?.every((extent) => isIntegerIn(extent, 0, Number.MAX_SAFE_INTEGER))) {
    throw invalid('shape', 'an array of integers of at least 0', shape);
  }
  return Object.freeze(extents);
}

export function newState(
  runtime: Runtime,
  element: Element | undefined,
  shape: unknown,
  options: TokenOptions,
): DataState {
  const keepOnSkip = checkBoolean('keepOnSkip', options.keepOnSkip ?? false);
  const state = new DataState(runtime, ++runtime.dataCount, element, checkShape(shape), keepOnSkip);
  if (!Number.isSafeInteger(state.bytes)) throw invalid('shape', 'small enough to address', shape);
  return state;
}

function fromArray(
  runtime: Runtime,
  values: NodeJS.TypedArray,
  options: ArrayOptions<ElementType>,
): DataHandle {
  checkOptions('scheduler.data', options, ['shape', 'dtype', 'keepOnSkip']);
  const element = options.dtype === undefined ? elementOfArray(values) : checkElement(options.dtype);
  if (!element)
    throw invalid('The array', 'of a known element type, with 16-bit floats as a Uint16Array', values);
  if (!element.holds(values)) {
    const { name } = element.array;
    const error = invalid(`The array for dtype ${element.name}`, name, values);
    error.message += `. To take bytes for such values, pass new ${name}(new Uint8Array(bytes).buffer)`;
    throw error;
  }

  const state = newState(runtime, element, options.shape ?? [values.length], options);
  if (state.bytes !== values.byteLength) {
    throw invalid('shape', `one with the array's ${values.length} elements`, options.shape);
  }
  const data = new DataHandle(runtime, state, element);
  data.set(values);
  return data;
}

function fromDescription(runtime: Runtime, description: DataDescription<ElementType>): DataHandle {
  checkOptions('scheduler.data', description, ['dtype', 'shape', 'fill', 'keepOnSkip']);
  const element = checkElement(description.dtype);
  const state = newState(runtime, element, description.shape, description);
  const { fill } = description;
  if (fill !== undefined && !element.accepts(fill)) throw invalid('fill', element.expectation, fill);
  const data = new DataHandle(runtime, state, element);
  if (fill !== undefined) {
    const target = runtime.recording?.constantFor(state, data) ?? state;
    target.fill = element.patternOf(fill);
    target.markWritten();
  }
  return data;
}

export function createData(
  runtime: Runtime,
  source: unknown,
  options: ArrayOptions<ElementType> | undefined,
): DataHandle {
  if (types.isTypedArray(source)) return fromArray(runtime, source, options ?? {});
  if (typeof source !== 'object' || source === null || !('dtype' in source)) {
    throw invalid("scheduler.data's argument", 'a typed array or { dtype, shape, fill? }', source);
  }
  if (options !== undefined) throw invalid('With { dtype, shape }, a second argument', 'left out', options);
  return fromDescription(runtime, source as DataDescription<ElementType>);
}

export function createToken(runtime: Runtime, options: TokenOptions): TokenHandle {
  checkOptions('scheduler.token', options, ['keepOnSkip']);
  return new TokenHandle(runtime, newState(runtime, undefined, [], options));
}
