// Checks of what users pass in. Each refusal is an `INVALID_ARGUMENT`.

import { isAsyncFunction, isPromise } from 'node:util/types';
import { ExecPlaceError } from '../native/errors.js';
import { show } from './describing.js';

export function invalid(subject: string, expected: string, received: unknown): ExecPlaceError {
  return new ExecPlaceError('INVALID_ARGUMENT', `${subject} must be ${expected}, but got ${show(received)}`);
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

export function checkPositive(subject: string, value: unknown): number {
  if (typeof value === 'number' && Number.isFinite(value) && value > 0) return value;
  throw invalid(subject, 'a number above 0', value);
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

/** Refuses unknown keys, since a misspelt option would otherwise be silently ignored. */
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

/** Refuses a NUL, at which C would end the string, and strips the byte order mark that an editor may have added. */
export function checkText(subject: string, text: unknown, mayBeEmpty = false): string {
  if (typeof text === 'string' && !text.includes('\0') && (mayBeEmpty || text.trim()))
    return text.replace(/^\uFEFF/, '');
  throw invalid(subject, `a ${mayBeEmpty ? '' : 'non-empty '}string with no NUL in it`, text);
}
