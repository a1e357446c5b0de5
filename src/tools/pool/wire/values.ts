// The encoding of items and results, between processes and in Redis alike. It is stored data, so a change to it needs a
// new version in redis/format.ts. `v8.serialize` would not do: an older Node.js need not read what a newer one writes.
//
// The bytes are the length of a JSON text as a little-endian uint32, that text, and the contents of the typed arrays.
// In the text, every JSON array is a tag and its operands: ["Array", ...elements], ["undefined"], ["number", "NaN"],
// ["bigint", "1"], or a typed array's class and its length in bytes. Contents follow in the order of their tags.
import { isTypedArray } from 'node:util/types';
import { ExecPlaceError } from '../../../../native/errors.js';
import { messageOf, show } from '../../../../places/describing.js';
import { checkLength, invalid, isIntegerIn } from '../../../../places/validation.js';

const MOST_BYTES = 2 ** 30;
const MOST_DEPTH = 100;
const MOST_ELEMENTS = 2 ** 24;
const HEADER_BYTES = 4;

/** Those that every supported Node.js has. */
const TYPED_ARRAYS = new Map<unknown, (contents: ArrayBuffer) => ArrayBufferView>([
  ['Buffer', (contents) => Buffer.from(contents)],
  ...[
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Int16Array,
    Uint16Array,
    Int32Array,
    Uint32Array,
    Float32Array,
    Float64Array,
    BigInt64Array,
    BigUint64Array,
  ].map((Class) => [Class.name, (contents: ArrayBuffer) => new Class(contents)] as const),
]);

/** `name` is what a refusal calls the value. */
export function encode(name: string, root: unknown): Uint8Array {
  const contents: Uint8Array[] = [];
  const path: (string | number)[] = [];
  let elements = 0;

  function memberOf(key: string | number, value: unknown): unknown {
    if (path.push(key) > MOST_DEPTH) {
      const message = `The ${name} refers to itself, or is nested more than ${MOST_DEPTH} deep`;
      throw new ExecPlaceError('INVALID_ARGUMENT', message);
    }
    const json = jsonOf(value);
    path.pop();
    return json;
  }

  function count(members: number): void {
    elements += members;
    checkLength(`The ${name}`, elements, MOST_ELEMENTS, 'members outside typed arrays');
  }

  function jsonOf(value: unknown): unknown {
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (value === undefined) return ['undefined'];
    if (typeof value === 'bigint') return ['bigint', String(value)];
    if (Object.is(value, -0)) return ['number', '-0'];
    if (typeof value === 'number') return Number.isFinite(value) ? value : ['number', String(value)];
    if (Array.isArray(value)) {
      count(value.length);
      return ['Array', ...Array.from(value, (element, index) => memberOf(index, element))];
    }
    if (isTypedArray(value) && TYPED_ARRAYS.has(value[Symbol.toStringTag])) {
      // A detached buffer can have no new view.
      if (value.byteLength > 0)
        contents.push(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
      return [Buffer.isBuffer(value) ? 'Buffer' : value[Symbol.toStringTag], value.byteLength];
    }
    if (isPlain(value)) {
      const entries = Object.entries(value);
      count(entries.length);
      return Object.fromEntries(entries.map(([key, member]) => [key, memberOf(key, member)]));
    }
    const subject = `The ${name}${path.length > 0 ? `'s ${show(path.join('.'))}` : ''}`;
    throw invalid(subject, 'a plain value or a typed array, to go to another process', value);
  }

  const text = Buffer.from(JSON.stringify(jsonOf(root)));
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32LE(text.length);
  const parts = [header, text, ...contents];
  const bytes = parts.reduce((sum, { length }) => sum + length, 0);
  checkLength(`The ${name}`, bytes, MOST_BYTES, 'bytes');
  return Buffer.concat(parts, bytes);
}

/** Objects of another realm, such as a test runner's, are plain too. */
function isPlain(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Each typed array gets a buffer of its own. */
export function decode(name: string, encoded: Uint8Array): unknown {
  const bytes = Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length);
  let position = 0;

  function take(length: unknown): Buffer {
    if (!isIntegerIn(length, 0, bytes.length - position)) throw new Error('it ends too soon');
    position += length;
    return bytes.subarray(position - length, position);
  }

  function revive(json: unknown): unknown {
    if (typeof json !== 'object' || json === null) return json;
    if (!Array.isArray(json))
      return Object.fromEntries(Object.entries(json).map(([key, member]) => [key, revive(member)]));
    const [tag, operand] = json;
    if (tag === 'Array') return json.slice(1).map(revive);
    if (tag === 'undefined') return undefined;
    if (tag === 'number') return Number(operand);
    if (tag === 'bigint') return BigInt(operand);
    const typedArrayOf = TYPED_ARRAYS.get(tag);
    if (!typedArrayOf) throw new Error(`it has the unknown tag ${show(tag)}`);
    return typedArrayOf(new Uint8Array(take(operand)).buffer);
  }

  try {
    const value = revive(JSON.parse(take(take(HEADER_BYTES).readUInt32LE()).toString()));
    if (position < bytes.length) throw new Error('it has bytes left over');
    return value;
  } catch (error) {
    throw new ExecPlaceError('INVALID_ARGUMENT', `The ${name} is malformed: ${messageOf(error)}`);
  }
}
