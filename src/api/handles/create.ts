// Makes logical data from the arguments of `scheduler.data` and `scheduler.token`.
import { types } from 'node:util';
import { checkName } from '../../../places/naming.js';
import { checkBoolean, checkLength, checkOptions, invalid, isIntegerIn } from '../../../places/validation.js';
import type { TokenOptions } from '../../core/data/data.js';
import {
  checkElement,
  type Element,
  type ElementType,
  elementOfArray,
  type ScalarOf,
} from '../../core/data/element-types.js';
import type { LogicalData } from '../../core/data/logical-data.js';
import { DataHandle, type HandleServices, TokenHandle } from './handles.js';
import type { DataRegistry } from './registry.js';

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

const MOST_AXES = 1024;

function checkShape(shape: unknown): readonly number[] {
  if (Array.isArray(shape)) checkLength('shape', shape.length, MOST_AXES, 'axes');
  const extents: unknown[] | undefined = Array.isArray(shape) ? Array.from(shape) : undefined;
  if (!extents?.every((extent) => isIntegerIn(extent, 0, Number.MAX_SAFE_INTEGER))) {
    throw invalid('shape', 'an array of integers of at least 0', shape);
  }
  return Object.freeze(extents);
}

export function newData(
  registry: DataRegistry,
  element: Element | undefined,
  shape: unknown,
  options: TokenOptions,
): LogicalData {
  const keepOnSkip = checkBoolean('keepOnSkip', options.keepOnSkip ?? false);
  const name = checkName('name', options.name);
  const data = registry.create(element, checkShape(shape), keepOnSkip);
  data.name = name;
  if (!Number.isSafeInteger(data.bytes)) throw invalid('shape', 'small enough to address', shape);
  return data;
}

function fromArray(
  services: HandleServices,
  values: NodeJS.TypedArray,
  options: ArrayOptions<ElementType>,
): DataHandle {
  checkOptions('scheduler.data', options, ['shape', 'dtype', 'keepOnSkip', 'name']);
  const element = options.dtype === undefined ? elementOfArray(values) : checkElement(options.dtype);
  if (!element)
    throw invalid('The array', 'of a known element type, with 16-bit floats as a Uint16Array', values);
  if (!element.holds(values)) {
    const { name } = element.array;
    const error = invalid(`The array for dtype ${element.name}`, name, values);
    error.message += `. To take bytes for such values, pass new ${name}(new Uint8Array(bytes).buffer)`;
    throw error;
  }

  const data = newData(services.registry, element, options.shape ?? [values.length], options);
  if (data.bytes !== values.byteLength) {
    throw invalid('shape', `one with the array's ${values.length} elements`, options.shape);
  }
  const handle = new DataHandle(services, data, element);
  handle.set(values);
  return handle;
}

function fromDescription(services: HandleServices, description: DataDescription<ElementType>): DataHandle {
  checkOptions('scheduler.data', description, ['dtype', 'shape', 'fill', 'keepOnSkip', 'name']);
  const element = checkElement(description.dtype);
  const data = newData(services.registry, element, description.shape, description);
  const { fill } = description;
  if (fill !== undefined && !element.accepts(fill)) throw invalid('fill', element.expectation, fill);
  const handle = new DataHandle(services, data, element);
  if (fill !== undefined) {
    const target = services.admission.sink.targetFor(data, handle);
    target.coherence.reset(element.patternOf(fill));
    target.markWritten();
  }
  return handle;
}

export function createData(
  services: HandleServices,
  source: unknown,
  options: ArrayOptions<ElementType> | undefined,
): DataHandle {
  if (types.isTypedArray(source)) return fromArray(services, source, options ?? {});
  if (typeof source !== 'object' || source === null || !('dtype' in source)) {
    throw invalid("scheduler.data's argument", 'a typed array or { dtype, shape, fill? }', source);
  }
  if (options !== undefined) throw invalid('With { dtype, shape }, a second argument', 'left out', options);
  return fromDescription(services, source as DataDescription<ElementType>);
}

export function createToken(services: HandleServices, options: TokenOptions): TokenHandle {
  checkOptions('scheduler.token', options, ['keepOnSkip', 'name']);
  return new TokenHandle(services, newData(services.registry, undefined, [], options));
}
