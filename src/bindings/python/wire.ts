// The wire format of values to and from execplace_bridge/values.py. It is JSON, in which every object is a tag: it
// has one key, which names the type of its value.
import { types } from 'node:util';
import { ExecPlaceError } from '../../../native/errors.js';
import { invalid } from '../../../places/validation.js';
import { checkReply } from '../../work/tasks/external-body.js';
import { PythonKeywords } from './keywords.js';

/** The limit on nesting: far deeper than ordinary values go, and well within Python's limit on recursion. */
const MOST_DEPTH = 100;

const ENCODABLE =
  'null, a boolean, number, bigint, string, typed array or Python object, or an array or object of these';

/** The limits on one request. An array or object that occurs several times in it counts each time. */
const MOST_ITEMS = 2 ** 24;
const MOST_BYTES = 2 ** 28;

/** Encodes a value for Python. `tagOf` encodes any object that is not plain data, or gives undefined to refuse it. */
export function encode(root: unknown, tagOf: (value: object) => object | undefined): unknown {
  let [items, bytes] = [0, 0];
  function count(moreItems: number, moreBytes: number): void {
    items += moreItems;
    bytes += moreBytes;
    if (items <= MOST_ITEMS && bytes <= MOST_BYTES) return;
    const limit =
      items > MOST_ITEMS ? `${MOST_ITEMS} items in arrays and objects` : `${MOST_BYTES} characters and bytes`;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `The values for Python may have at most ${limit}. Pass them as data`,
    );
  }

  function encodeAt(depth: number, value: unknown): unknown {
    if (value === undefined || value === null) return null;
    if (typeof value === 'string') count(0, value.length);
    if (typeof value === 'boolean' || typeof value === 'string') return value;
    if (typeof value === 'bigint') return { int: value.toString(16) };
    if (typeof value === 'number') {
      if (Object.is(value, -0)) return { float: '-0' };
      return Number.isFinite(value) ? value : { float: String(value) };
    }
    if (types.isTypedArray(value)) {
      count(0, value.byteLength);
      const bytes = Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString('base64');
      return types.isUint8Array(value) ? { bytes } : { array: [dtypeOf(value), bytes] };
    }
    if (value instanceof PythonKeywords)
      throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot pass ${value} there: they must be the last value`);

    if (depth > MOST_DEPTH)
      throw invalid('A value for Python', `nested at most ${MOST_DEPTH} deep, with no cycle`, value);
    const encodeItem = (item: unknown) => encodeAt(depth + 1, item);
    if (Array.isArray(value)) {
      count(value.length, 0);
      return Array.from(value, encodeItem);
    }
    if (isPlainObject(value)) {
      const entries = Object.entries(value);
      count(entries.length, 0);
      return { dict: entries.map((entry) => entry.map(encodeItem)) };
    }
    const tag = typeof value === 'object' ? tagOf(value) : undefined;
    if (!tag) throw invalid('A value for Python', ENCODABLE, value);
    return tag;
  }

  return encodeAt(0, root);
}

/** NumPy's name for the type of the elements: a `BigInt64Array` has `int64`. */
function dtypeOf(array: NodeJS.TypedArray): string {
  return array[Symbol.toStringTag].replace(/Big|Clamped|Array/g, '').toLowerCase();
}

export function isPlainObject(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

interface PythonException {
  readonly type: string;
  readonly message: string;
  readonly traceback: string;
  /** Set if a module or a library is missing. */
  readonly remedy: string | null;
}

/** Gives the value that a reply holds, or throws what Python raised. What is missing has the code `ifMissing`. */
export function decode(
  reply: string,
  wrap: (id: number, description: string) => unknown,
  ifMissing: 'UNSUPPORTED' | 'TASK_FAILED',
): unknown {
  if (checkReply(reply) === '') return null;
  if (reply.startsWith('=')) return JSON.parse(reply.slice(1), (_, value) => untag(value, wrap));

  const { type, message, traceback, remedy }: PythonException = JSON.parse(reply.slice(1));
  const cause = Object.assign(new Error(message), { name: type, stack: traceback });
  const summary = [message ? `${type}: ${message}` : type, remedy ?? []].flat().join('. ');
  throw new ExecPlaceError(remedy ? ifMissing : 'TASK_FAILED', `${summary}\n${traceback}`.trimEnd(), {
    cause,
  });
}

type Tag =
  | { int: string }
  | { float: string }
  | { bytes: string }
  | { dict: [string, unknown][] }
  | { object: [id: number, description: string] };

function untag(value: unknown, wrap: (id: number, description: string) => unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const tag = value as Tag;
  if ('int' in tag) return tag.int.startsWith('-') ? -BigInt(tag.int.slice(1)) : BigInt(tag.int);
  if ('float' in tag) return Number(tag.float);
  if ('bytes' in tag) return Buffer.from(tag.bytes, 'base64');
  return 'dict' in tag ? Object.fromEntries(tag.dict) : wrap(...tag.object);
}
