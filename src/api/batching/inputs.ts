// From requests to a batch: checks and copies each request's arrays, and stacks them as the rows of logical data.
import { ExecPlaceError, explained } from '../../../native/errors.js';
import { show } from '../../../places/describing.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import type { Data } from '../../core/data/data.js';
import { checkElement, type Element, type ElementArray } from '../../core/data/element-types.js';
import { checkShape, countOf } from '../handles/shapes.js';
import type { Scope } from '../scope.js';
import type { RowDescription } from './batcher.js';

/** One request's own copies of its arrays, in the order of the inputs. */
export type Rows = readonly ElementArray[];

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);

/** A batcher's `input`: one array with no name, or several with names. */
export class Inputs {
  readonly #owner: string;
  /** Undefined if a request is a single array. */
  readonly #names: readonly string[] | undefined;
  readonly #inputs: readonly Input[];

  /** `owner` names the batcher in messages. */
  constructor(owner: string, input: unknown) {
    if (!isRecord(input) || Object.keys(input).length === 0)
      throw invalid(`The input of ${owner}`, '{ dtype, shape }, or an object of those', input);
    // This goes by the values, since an input may itself have the name `dtype` or `shape`.
    const isSingle = typeof input.dtype === 'string' || Array.isArray(input.shape);
    this.#owner = owner;
    this.#names = isSingle ? undefined : Object.keys(input);
    this.#inputs = this.#names?.map((name) => new Input(owner, name, input[name])) ?? [
      new Input(owner, undefined, input),
    ];
  }

  copy(request: unknown): Rows {
    const names = this.#names;
    if (!names) return this.#inputs.map((input) => input.copy(request));
    if (!isRecord(request))
      throw invalid(`A request to ${this.#owner}`, `an object with ${names.join(', ')}`, request);
    const extra = Object.keys(request).find((key) => !names.includes(key));
    if (extra === undefined) return this.#inputs.map((input) => input.copy(request[input.name as string]));
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `There is no input ${show(extra)} in ${this.#owner}. It takes ${names.join(', ')}`,
    );
  }

  /** The callback's `batch`, with `size` rows. */
  stack(scope: Scope, requests: readonly Rows[], size: number): Data | Record<string, Data> {
    const batch = this.#inputs.map((input, index) => {
      const rows = requests.map((each) => each[index] as ElementArray);
      return input.stack(scope, rows, size);
    });
    if (!this.#names) return batch[0] as Data;
    return Object.fromEntries(this.#names.map((name, index) => [name, batch[index] as Data]));
  }
}

class Input {
  readonly name: string | undefined;
  readonly #subject: string;
  readonly #element: Element;
  readonly #shape: readonly number[];
  readonly #length: number;
  /** Serves every batch, since data copies its contents at once. It grows to the largest batch so far. */
  #staging: ElementArray;

  constructor(owner: string, name: string | undefined, description: unknown) {
    const what = `${name === undefined ? 'input' : `input ${show(name)}`} of ${owner}`;
    checkOptions(`the ${what}`, description, ['dtype', 'shape']);
    const { dtype, shape } = description as RowDescription;
    try {
      this.#element = checkElement(dtype);
      this.#shape = checkShape(shape);
    } catch (error) {
      throw explained(`In the ${what}`, error);
    }
    this.name = name;
    this.#subject = `A request's array for the ${what}`;
    this.#length = countOf(this.#shape);
    this.#staging = new this.#element.array(0);
  }

  copy(values: unknown): ElementArray {
    const element = this.#element;
    const array = element.convert(values);
    if (array?.length !== this.#length) {
      const expected = `${element.array.name}(${this.#length}), for ${element.name} [${this.#shape.join(', ')}]`;
      throw invalid(this.#subject, expected, values);
    }
    if (array !== values) return array;
    // Not `slice`, which gives a view of a Buffer.
    const row = new element.array(array.length);
    copyInto(row, array, 0);
    return row;
  }

  stack(scope: Scope, rows: readonly ElementArray[], size: number): Data {
    const contents = size === 1 ? (rows[0] as ElementArray) : this.#gather(rows, size);
    const options = { dtype: this.#element.name, shape: [size, ...this.#shape], name: this.name };
    return scope.data(contents as Uint8Array, options);
  }

  /** The padding repeats the last row, since zeros are not valid input to every model. */
  #gather(rows: readonly ElementArray[], size: number): ElementArray {
    const length = this.#length;
    if (this.#staging.length < size * length) this.#staging = new this.#element.array(size * length);
    for (let row = 0; row < size; row++)
      copyInto(this.#staging, rows[Math.min(row, rows.length - 1)] as ElementArray, row * length);
    return this.#staging.subarray(0, size * length);
  }
}

/** The two have one element type, which TypeScript cannot tell. */
function copyInto(target: ElementArray, source: ElementArray, offset: number): void {
  (target as Uint8Array).set(source as Uint8Array, offset);
}
