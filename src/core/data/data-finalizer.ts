import type { LogicalData } from './logical-data.js';

// New data is registered for finalization only once one of these limits is reached.
const MOST_YOUNG = 256;
const MOST_YOUNG_BYTES = 32 * 2 ** 20;
const YOUTH_MS = 20;

interface Young {
  readonly handle: object;
  readonly data: LogicalData;
}

/**
 * Closes the data that the program has dropped without a close.
 *
 * An object in a `FinalizationRegistry` survives every minor collection. Most data is closed soon after it is made, and
 * registering that too would fill the old heap, whose collections stop the thread for milliseconds.
 */
export class DataFinalizer {
  readonly #registry: FinalizationRegistry<LogicalData>;
  #young: Young[] = [];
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
    const young = this.#young;
    let index = young.length - 1;
    while (index >= 0 && young[index]?.data !== data) index--;
    if (index < 0) {
      this.#registry.unregister(data);
      return;
    }
    const last = young.pop() as Young;
    if (index < young.length) young[index] = last;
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
