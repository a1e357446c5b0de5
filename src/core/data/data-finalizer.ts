import type { DataState } from './logical-data.js';

// Until one of these is reached, new, open data is held and not yet watched.
const MOST_YOUNG = 256;
const MOST_YOUNG_BYTES = 32 * 2 ** 20;
const YOUTH_MS = 20;

/**
 * Closes the data that the program has dropped without a close.
 *
 * Whatever V8 watches for finalization outlives every minor collection. Most data is closed soon after it is made, and
 * watching that too would fill the old heap, whose collections stop the thread for milliseconds.
 */
export class SafetyNet {
  readonly #watched: FinalizationRegistry<DataState>;
  #young: { readonly handle: object; readonly data: DataState }[] = [];
  #youngBytes = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(close: (data: DataState) => void) {
    this.#watched = new FinalizationRegistry(close);
  }

  /** The data is closed once its handle is collected. */
  add(handle: object, data: DataState): void {
    if (this.#young.length >= MOST_YOUNG || this.#youngBytes >= MOST_YOUNG_BYTES) this.#watchYoung();
    this.#young.push({ handle, data });
    this.#youngBytes += data.bytes;
    this.#timer ??= setTimeout(this.#onTime, YOUTH_MS).unref();
  }

  remove(data: DataState): void {
    const index = this.#young.findLastIndex((young) => young.data === data);
    if (index < 0) {
      this.#watched.unregister(data);
      return;
    }
    this.#young.splice(index, 1);
    this.#youngBytes -= data.bytes;
  }

  readonly #onTime = (): void => {
    this.#timer = undefined;
    this.#watchYoung();
  };

  #watchYoung(): void {
    for (const { handle, data } of this.#young) this.#watched.register(handle, data, data);
    this.#young = [];
    this.#youngBytes = 0;
  }
}
