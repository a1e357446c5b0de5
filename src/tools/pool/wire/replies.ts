// A reply is an item's outcome as bytes: the encoding of `{ result }` or `{ error }`.
import { isNativeError } from 'node:util/types';
import { type ErrorCode, ExecPlaceError } from '../../../../native/errors.js';
import { show } from '../../../../places/describing.js';
import { decode, encode } from './values.js';

/** A chain of causes may be a cycle. */
const MOST_CAUSES = 8;

const CLASSES = [RangeError, ReferenceError, SyntaxError, TypeError, URIError, EvalError];

/** What was thrown, as a plain value. Structured cloning would drop an error's `code`, and any `name` of its own. */
export type Thrown =
  | { readonly value: unknown }
  | {
      readonly name: string;
      readonly message: string;
      readonly stack: string;
      readonly code?: string | number;
      readonly cause?: Thrown;
    };

export const replyOfResult = (result: unknown): Uint8Array => encode('result', { result });

export const replyOfError = (error: unknown): Uint8Array => encode('error', { error: describeThrown(error) });

/** Returns the reply's result, or throws its error. */
export function resultOf(reply: Uint8Array): unknown {
  const { result, error }: { result?: unknown; error?: Thrown } = Object(decode('reply', reply));
  if (error) throw reviveThrown(error);
  return result;
}

export function describeThrown(thrown: unknown, causesLeft = MOST_CAUSES): Thrown {
  if (!(thrown instanceof Error || isNativeError(thrown))) return { value: sendable(thrown) };
  const { name, message, stack, code, cause } = thrown as Error & { readonly code?: unknown };
  return {
    name: String(name),
    message: String(message),
    stack: String(stack),
    ...((typeof code === 'string' || typeof code === 'number') && { code }),
    ...('cause' in thrown && causesLeft > 0 && { cause: describeThrown(cause, causesLeft - 1) }),
  };
}

/** A copy of the value, or its description if it has none. Node.js 20 writes some values that it cannot read. */
function sendable(value: unknown): unknown {
  try {
    return decode('error', encode('error', value));
  } catch {
    return show(value);
  }
}

export function reviveThrown(thrown: Thrown): unknown {
  if (!('name' in thrown)) return thrown.value;
  const { name, message, stack, code, cause } = thrown;
  const options = cause ? { cause: reviveThrown(cause) } : {};
  const Class = CLASSES.find((each) => each.name === name) ?? Error;
  const error =
    name === 'ExecPlaceError'
      ? new ExecPlaceError(code as ErrorCode, message, options)
      : new Class(message, options);
  return Object.assign(error, { stack }, error.name !== name && { name }, code !== undefined && { code });
}
