// Checks of what users pass in. Each refusal is an `INVALID_ARGUMENT`.

import { isAsyncFunction, isPromise } from 'node:util/types';
import { ExecPlaceError } from '../native/errors.js';
import { Described, show } from './describing.js';

/** The most characters of a kernel's source with its headers and options, and of any other text that is compiled. */
export const MOST_SOURCE_CHARACTERS = 2 ** 26;

/** Node.js treats any longer delay as 1 ms. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

type Class = abstract new (...args: never[]) => unknown;

/** `base` is the class by which an object of another copy of the package is recognised. */
export function invalid(
  subject: string,
  expected: string,
  received: unknown,
  base: Class = Described,
): ExecPlaceError {
  const message = `${subject} must be ${expected}, but got ${show(received)}`;
  const cause =
    ', which belongs to another copy of execplace: the package is installed twice, or was loaded again. ' +
    'Copies cannot share objects. `npm ls execplace` lists them, and a library should take it as a peer dependency';
  return new ExecPlaceError('INVALID_ARGUMENT', isOfOtherCopy(received, base) ? message + cause : message);
}

/** Whether the value descends from another copy's `base`. Comparing the classes' names works for every release. */
export function isOfOtherCopy(value: unknown, base: Class = Described): boolean {
  if (typeof value !== 'object' || value === null || value instanceof base) return false;
  for (let link = Object.getPrototypeOf(value); link !== null; link = Object.getPrototypeOf(link)) {
    if (link.constructor?.name === base.name) return true;
  }
  return false;
}

/** Call this before a user's list or text is copied or scanned: a sparse array of any length costs its maker nothing. */
export function checkLength(subject: string, length: number, most: number, unit: string): void {
  if (length <= most) return;
  throw new ExecPlaceError(
    'INVALID_ARGUMENT',
    `${subject} may have at most ${most} ${unit}, but got ${length}`,
  );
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

/** Milliseconds for a timer. */
export function checkDuration(subject: string, value: unknown, least = 0): number {
  if (typeof value === 'number' && value >= least && value <= LONGEST_TIMER_MS) return value;
  throw invalid(subject, `a number from ${least} to ${LONGEST_TIMER_MS}`, value);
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
  for (const key in options) {
    if (known.includes(key) || !Object.hasOwn(options, key)) continue;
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
export function checkText(
  subject: string,
  text: unknown,
  mayBeEmpty = false,
  most = MOST_SOURCE_CHARACTERS,
): string {
  if (typeof text === 'string') checkLength(subject, text.length, most, 'characters');
  if (typeof text === 'string' && !text.includes('\0') && (mayBeEmpty || text.trim()))
    return text.startsWith('\uFEFF') ? text.slice(1) : text;
  throw invalid(subject, `a ${mayBeEmpty ? '' : 'non-empty '}string with no NUL in it`, text);
}
