// Makes logical data from the arguments of `scheduler.data` and `scheduler.token`.
import { types } from 'node:util';
import { checkName } from '../../../places/naming.js';
import { checkBoolean, checkOptions, invalid } from '../../../places/validation.js';
import type { TokenOptions } from '../../core/data/data.js';
import {
  checkElement,
  type Element,
  type ElementArray,
  type ElementType,
  elementOfArray,
  type ScalarOf,
} from '../../core/data/element-types.js';
import type { LogicalData } from '../../core/data/logical-data.js';
import { DataHandle, type HandleServices, TokenHandle } from './handles.js';
import type { DataRegistry } from './registry.js';
import { checkShape } from './shapes.js';

export interface ArrayOptions<Type extends ElementType> extends TokenOptions {
  /** Defaults to one dimension. */
  shape?: readonly number[] | undefined;
  /**
   * The element type, where the contents do not imply it: for raw bytes, for the bits of 16-bit floats in a
   * `Uint16Array`, or for floats that are to be rounded to 16 bits.
   */
  dtype?: Type | undefined;
}

export interface DataDescription<Type extends ElementType> extends TokenOptions {
  dtype: Type;
  shape: readonly number[];
  /** The value of every element. Without it, the data must be written before it is read. */
  fill?: ScalarOf<Type> | undefined;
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

/** What data can take its first contents from. */
type Contents = ArrayBufferLike | ArrayBufferView;

const isRawBytes = (contents: Contents) => types.isUint8Array(contents) || !types.isTypedArray(contents);

function elementFor(contents: Contents, dtype: unknown): Element {
  if (dtype !== undefined) return checkElement(dtype);
  if (!types.isTypedArray(contents))
    throw invalid("scheduler.data's argument", 'a typed array or, with a dtype, raw bytes', contents);
  const element = elementOfArray(contents);
  if (!element) throw invalid('The array', 'of a known element type, unless a dtype is given', contents);
  return element;
}

/** The elements whose bytes these are. They are copied only if they are misaligned, as a part of a file may be. */
function reinterpret(bytes: Contents, { array, name, bytes: size }: Element): ElementArray {
  const { byteLength } = bytes;
  if (byteLength % size !== 0)
    throw invalid(`The number of bytes for ${name}`, `a multiple of ${size}`, byteLength);
  if (byteLength === 0) return new array(0);
  const { buffer, byteOffset } = ArrayBuffer.isView(bytes) ? bytes : { buffer: bytes, byteOffset: 0 };
  if (byteOffset % size === 0) return new array(buffer, byteOffset, byteLength / size);
  return new array(buffer.slice(byteOffset, byteOffset + byteLength), 0, byteLength / size);
}

function fromContents(
  services: HandleServices,
  contents: Contents,
  options: ArrayOptions<ElementType>,
): DataHandle {
  checkOptions('scheduler.data', options, ['shape', 'dtype', 'keepOnSkip', 'name']);
  const element = elementFor(contents, options.dtype);
  const values =
    element.convert(contents) ?? (isRawBytes(contents) ? reinterpret(contents, element) : undefined);
  if (!values) {
    const expected = `${element.array.name}${element.isNarrowFloat ? ', an array of floats,' : ''} or raw bytes`;
    throw invalid(`The array for dtype ${element.name}`, expected, contents);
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
  if (ArrayBuffer.isView(source) || types.isAnyArrayBuffer(source))
    return fromContents(services, source, options ?? {});
  if (typeof source !== 'object' || source === null || !('dtype' in source)) {
    throw invalid(
      "scheduler.data's argument",
      'a typed array or raw bytes, or { dtype, shape, fill? }',
      source,
    );
  }
  if (options !== undefined) throw invalid('With { dtype, shape }, a second argument', 'left out', options);
  return fromDescription(services, source as DataDescription<ElementType>);
}

export function createToken(services: HandleServices, options: TokenOptions): TokenHandle {
  checkOptions('scheduler.token', options, ['keepOnSkip', 'name']);
  return new TokenHandle(services, newData(services.registry, undefined, [], options));
}
