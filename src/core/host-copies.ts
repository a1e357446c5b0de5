import PQueue from 'p-queue';

/** Runs the large copies and fills within host memory, a few at a time, since each has a thread of its own. */
export class HostCopies {
  readonly #queue = new PQueue({ concurrency: 4 });
  readonly #unfinished = new Set<Promise<void>>();
  readonly #lastInto = new WeakMap<SharedArrayBuffer, Promise<void>>();

  /** Copies into one shared buffer run in order, so that the last one's bytes stay. */
  async run(copy: () => Promise<void>, into?: SharedArrayBuffer): Promise<void> {
    const start = () => this.#queue.add(copy);
    const earlier = into && this.#lastInto.get(into);
    const over = earlier ? earlier.then(start, start) : start();
    if (into) this.#lastInto.set(into, over);
    this.#unfinished.add(over);
    try {
      await over;
    } finally {
      this.#unfinished.delete(over);
      if (into && this.#lastInto.get(into) === over) this.#lastInto.delete(into);
    }
  }

  isWriting(buffer: SharedArrayBuffer): boolean {
    return this.#lastInto.has(buffer);
  }

  /** Resolves once those that it has now are over, failed or not. */
  completion(): Promise<unknown> | undefined {
    return this.#unfinished.size > 0 ? Promise.allSettled(this.#unfinished) : undefined;
  }
}
