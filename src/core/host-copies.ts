import PQueue from 'p-queue';

/** Runs the large copies and fills within host memory, a few at a time, since each has a thread of its own. */
export class HostCopies {
  readonly #queue = new PQueue({ concurrency: 4 });
  readonly #unfinished = new Set<Promise<void>>();

  async run(copy: () => Promise<void>): Promise<void> {
    const over = this.#queue.add(copy);
    this.#unfinished.add(over);
    try {
      await over;
    } finally {
      this.#unfinished.delete(over);
    }
  }

  /** Resolves once those that it has now are over, failed or not. */
  completion(): Promise<unknown> | undefined {
    return this.#unfinished.size > 0 ? Promise.allSettled(this.#unfinished) : undefined;
  }
}
