import type { LogicalData } from './logical-data.js';

// New data is registered for finalization only once one of these limits is reached.
const MOST_YOUNG = 256;
const MOST_YOUNG_BYTES = 32 * 2 ** 20;
const YOUTH_MS = 20;

/**
 * Closes the data that the program has dropped without a close.
 *
 * An object in a `FinalizationRegistry` survives every minor collection. Most data is closed soon after it is made, and
 * registering that too would fill the old heap, whose collections stop the thread for milliseconds.
 */
export class DataFinalizer {
  readonly #registry: FinalizationRegistry<LogicalData>;
  #young: { readonly handle: object; readonly data: LogicalData }[] = [];
  #youngBytes = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(close: (data: LogicalData) => void) {
    this.#registry = new FinalizationRegistry(close);
  }

  /** The data is closed once its handle is collected. */
  add(handle: object, data: LogicalData): void {
    if (this.#young.length >= MOST_YOUNG || this.#youngBytes >= MOST_YOUNG_BYTES) this.#registerYoung();
    this.#young.push({ handle, data });
    this.#youngBytes += data.bytes;
    this.#timer ??= setTimeout(this.#onTime, YOUTH_MS).unref();
  }

  remove(data: LogicalData): void {
    const index = this.#young.findLastIndex((young) => young.data === data);
    if (index < 0) {
      this.#registry.unregister(data);
      return;
    }
    this.#young.splice(index, 1);
    this.#youngBytes -= data.bytes;
  }

  readonly #onTime = (): void => {
    this.#timer = undefined;
    this.#registerYoung();
  };

  #registerYoung(): void {
    for (const { handle, data } of this.#young) this.#registry.register(handle, data, data);
    this.#young = [];
    this.#youngBytes = 0;
  }
}
