/** Keeps the event loop alive while any promise that it tracks is pending, and no longer. */
export class PendingWork {
  readonly #promises = new Set<Promise<unknown>>();
  #keepAlive: NodeJS.Timeout | undefined;

  track<Value>(promise: Promise<Value>): Promise<Value> {
    if (this.#promises.size === 0) this.#keepAlive = setInterval(() => {}, 2 ** 30);
    this.#promises.add(promise);
    return promise.finally(() => {
      this.#promises.delete(promise);
      if (this.#promises.size === 0) clearInterval(this.#keepAlive);
    });
  }

  /** Waits for those that it tracks now. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#promises);
  }
}
