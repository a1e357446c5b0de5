// A Python function that serves as a task body, and the values that it is called with.
import { ExecPlaceError } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import { show } from '../../../places/describing.js';
import type { OwnedResource } from '../../device/streams/place-runtime.js';
import { checkArgumentBytes } from '../../work/tasks/external-body.js';
import { PythonKeywords } from './keywords.js';
import type { Reference } from './reference.js';
import { encode } from './wire.js';

/** What Python has prepared, and how its values and results are converted. */
interface Prepared {
  readonly name: string;
  readonly tensors: 'torch' | 'cupy' | 'numpy' | undefined;
  readonly isCaptured: boolean;
  readonly reference: Reference;
  /** Encodes a handle to a Python object, and adds its reference to the list. */
  tagOf(value: object, references: Reference[]): object | undefined;
  resultOf(reply: string): unknown;
}

/** What a body shares with all those that `with` makes of it. */
export class PythonFunction {
  readonly prepared: Prepared;
  /** Its open captures, in all schedulers. */
  readonly captures = new Set<OwnedResource>();

  constructor(prepared: Prepared) {
    this.prepared = prepared;
  }

  readonly close = once(async () => {
    await this.prepared.reference.closeAndWait();
    await Promise.all([...this.captures].map((capture) => capture.close()));
  });

  toString(): string {
    return `the Python body ${show(this.prepared.name)}`;
  }
}

/** A function with its values. */
export class BoundFunction {
  readonly function: PythonFunction;
  /** Equal for the same function with equal values. It is also how a request names them. */
  readonly key: string;
  /** The function's own, and those of the Python objects among its values. */
  readonly #references: Reference[];

  constructor(target: PythonFunction, values: readonly unknown[]) {
    const { reference, tagOf } = target.prepared;
    this.function = target;
    this.#references = [reference];
    const encoded = encode(PythonKeywords.split(values), (value) => tagOf(value, this.#references));
    const text = JSON.stringify(encoded).slice(1, -1);
    checkArgumentBytes(Buffer.byteLength(text));
    this.key = `${reference.id},${text}`;
  }

  /** A request that execplace_bridge/bodies.py serves. `tensors` is JSON. */
  request(kind: 'run' | 'warm' | 'capture', stream: bigint, tensors: string): string {
    return `["${kind}",${stream},${tensors},${this.key}]`;
  }

  checkOpen(): void {
    const closed = this.#references.findIndex(({ isClosed }) => isClosed);
    if (closed < 0) return;
    const which = closed === 0 ? 'it' : 'one of its values';
    throw new ExecPlaceError('CLOSED', `Cannot run ${this.function}: ${which} is closed`);
  }

  /** Keeps the function and its values alive in Python until a call of `release`. */
  retain(): void {
    for (const reference of this.#references) reference.enterTask();
  }

  readonly release = (): void => {
    for (const reference of this.#references) reference.leaveTask();
  };
}
