import { Described } from '../../../places/describing.js';

/** Keyword arguments, which `Python.keywords` makes. */
export class PythonKeywords extends Described {
  readonly #values: object;

  /** @internal */
  constructor(values: object) {
    super();
    this.#values = values;
  }

  /** @internal Gives a call's positional arguments, and then its keyword arguments if it has any. */
  static split(values: readonly unknown[]): [positional: readonly unknown[], keywords?: object] {
    const last = values.at(-1);
    return last instanceof PythonKeywords ? [values.slice(0, -1), last.#values] : [values];
  }

  override toString(): string {
    return `the keyword arguments (${Object.keys(this.#values).join(', ')})`;
  }
}
