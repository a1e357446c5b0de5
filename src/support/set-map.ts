const NONE: ReadonlySet<never> = new Set();

/** A set of values for each key. A key is forgotten with its last value. */
export class SetMap<Key, Value> {
  readonly #sets = new Map<Key, Set<Value>>();

  get isEmpty(): boolean {
    return this.#sets.size === 0;
  }

  keys(): Iterable<Key> {
    return this.#sets.keys();
  }

  get(key: Key): ReadonlySet<Value> {
    return this.#sets.get(key) ?? NONE;
  }

  add(key: Key, value: Value): void {
    this.#sets.set(key, (this.#sets.get(key) ?? new Set<Value>()).add(value));
  }

  delete(key: Key, value: Value): void {
    const set = this.#sets.get(key);
    if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }
}
