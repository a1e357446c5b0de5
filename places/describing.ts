// How values and the library's own objects show in messages.
import { inspect } from 'node:util';
import { isTypedArray } from 'node:util/types';

const describes = Symbol.for('nodejs.util.inspect.custom');

/** `inspect` shortens arrays and strings, but not an object with many keys or an error with a long message. */
const MOST_SHOWN_CHARACTERS = 2000;

/** A short rendering of any value, for a message. */
export function show(value: unknown): string {
  if (isTypedArray(value)) return `${value[Symbol.toStringTag]}(${value.length})`;
  const text = inspect(value, { depth: 1, maxArrayLength: 8, maxStringLength: 60, breakLength: Infinity });
  return text.length > MOST_SHOWN_CHARACTERS ? `${text.slice(0, MOST_SHOWN_CHARACTERS)}…` : text;
}

/** Shows as its `toString()` in messages, in `console.log` and in JSON, so that its internal fields stay hidden. */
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

/** The message of whatever the user's code has thrown, which need not be an `Error`. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : `it threw ${show(thrown)}`;
}
