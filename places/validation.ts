import { inspect } from 'node:util';
import { isAsyncFunction, isPromise, isTypedArray } from 'node:util/types';
import { ExecPlaceError } from '../native/errors.js';

const describes = Symbol.for('nodejs.util.inspect.custom');

/** A short rendering of any value, for a message. */
export function show(value: unknown): string {
  if (isTypedArray(value)) return `${value[Symbol.toStringTag]}(${value.length})`;
  return inspect(value, { depth: 1, maxArrayLength: 8, maxStringLength: 60, breakLength: Infinity });
}

/** Shows as its `toString()` in messages, in `console.log` and in JSON, and so keeps its insides to itself. */
export abstract class Described {
  abstract toString(): string;

  /** @internal */
  toJSON(): string {
    return this.toString();
  }

  /** @internal */
  [describes](): string {
    return this.toString();
  }
}

export function invalid(subject: string, expected: string, received: unknown): ExecPlaceError {
  return new ExecPlaceError('INVALID_ARGUMENT', `${subject} must be ${expected}, but got ${show(received)}`);
}

/** Of whatever the user's code has thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : `it threw ${show(thrown)}`;
}

export function isIntegerIn(value: unknown, least: number, most: number): value is number {
  return Number.isInteger(value) && (value as number) >= least && (value as number) <= most;
}

export function checkInteger(
  subject: string,
  value: unknown,
  least: number,
  most = Number.MAX_SAFE_INTEGER,
): number {
  if (isIntegerIn(value, least, most)) return value;
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  throw invalid(subject, `an integer ${range}`, value);
}

/** A raw handle or address. */
export function isHandle(value: unknown): value is bigint {
  return typeof value === 'bigint' && BigInt.asUintN(64, value) === value;
}

export function checkHandle(subject: string, value: unknown): bigint {
  if (!isHandle(value)) throw invalid(subject, 'a 64-bit value, as a bigint', value);
  return value;
}

export function checkBoolean(subject: string, value: unknown): boolean {
  if (typeof value !== 'boolean') throw invalid(subject, 'true or false', value);
  return value;
}

export function checkPriority(value: unknown): number {
  return checkInteger('priority', value, -(2 ** 31), 2 ** 31 - 1);
}

/** Refuses unknown keys, since a misspelt option would otherwise do nothing in silence. */
export function checkOptions(subject: string, options: unknown, known: readonly string[]): void {
  if (
    typeof options !== 'object' ||
    options === null ||
    Array.isArray(options) ||
    ArrayBuffer.isView(options)
  ) {
    throw invalid(`The options of ${subject}`, 'an object', options);
  }
  for (const key of Object.keys(options)) {
    if (known.includes(key)) continue;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `${subject} has no option ${show(key)}. It takes ${known.join(', ')}`,
    );
  }
}

/** Calls `body` and refuses a promise from it: whatever follows an `await` would run with no place active. */
export function callSynchronously<Result>(subject: string, body: () => Result): Result {
  const result = body();
  if (!isPromise(result)) return result;
  result.catch(() => {});
  throw new ExecPlaceError('INVALID_ARGUMENT', `${subject} must be synchronous, but it returned a promise`);
}

export function checkSynchronous(subject: string, body: unknown): void {
  if (typeof body !== 'function' || isAsyncFunction(body))
    throw invalid(subject, 'a synchronous function', body);
}

/** C would end a text at its first NUL. An editor's byte order mark is no part of the code. */
export function checkText(subject: string, text: unknown, mayBeEmpty = false): string {
  if (typeof text === 'string' && !text.includes('\0') && (mayBeEmpty || text.trim()))
    return text.replace(/^\uFEFF/, '');
  throw invalid(subject, `a ${mayBeEmpty ? '' : 'non-empty '}string with no NUL in it`, text);
}
