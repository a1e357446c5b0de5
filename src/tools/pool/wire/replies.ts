// A reply is an item's outcome as bytes: one byte that says whether it failed, and its encoded result or error.
import { isNativeError } from 'node:util/types';
import { type ErrorCode, ExecPlaceError } from '../../../../native/errors.js';
import { show } from '../../../../places/describing.js';
import { decode, encode } from './values.js';

const SUCCEEDED = Uint8Array.of(0);
const FAILED = Uint8Array.of(1);

/** A chain of causes may be a cycle. */
const MOST_CAUSES = 8;

const CLASSES = [RangeError, ReferenceError, SyntaxError, TypeError, URIError, EvalError];

/** What was thrown, as a plain value. */
export type Thrown =
  | { readonly value: unknown }
  | {
      readonly name: string;
      readonly message: string;
      readonly stack: string;
      readonly code?: string | number;
      readonly cause?: Thrown;
    };

export function replyOfResult(result: unknown): Uint8Array {
  return Buffer.concat([SUCCEEDED, encode('result', result)]);
}

export function replyOfError(error: unknown): Uint8Array {
  return Buffer.concat([FAILED, encode('error', describeThrown(error))]);
}

/** Returns the reply's result, or throws its error. */
export function resultOf(reply: Uint8Array): unknown {
  const value = decode('reply', reply.subarray(1));
  if (reply[0] === SUCCEEDED[0]) return value;
  throw reviveThrown(Object(value));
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

/** The value itself if it can be sent from the end of a chain of causes, or else its description. */
function sendable(value: unknown): unknown {
  try {
    encode(
      'error',
      Array.from({ length: MOST_CAUSES + 1 }).reduce((inner) => [inner], value),
    );
    return value;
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
