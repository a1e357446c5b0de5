import type { ErrorCode } from '../../../native/errors.js';

export interface OpenBatcher {
  readonly name: string | undefined;
  /** The requests that wait for a batch. */
  readonly queueLength: number;
  /** Rejects those requests, since the scheduler takes no more work. */
  shutDown(): void;
}

/** It is called within the batcher's own steps, and must not throw. */
export interface BatchObserver {
  /** A batch goes out. It has a wait for each request, so their number is its size without the padding. */
  onBatch(batcher: OpenBatcher, paddedSize: number, waitsMs: readonly number[]): void;
  /** `run` has rejected a request without queueing it. */
  onRefusal(batcher: OpenBatcher, code: ErrorCode): void;
}

/** One scheduler's batchers, for its close and its metrics. */
export class Batchers {
  /** A batcher that is closing stays until it has drained. */
  readonly open = new Set<OpenBatcher>();
  readonly observers = new Set<BatchObserver>();

  shutDown(): void {
    for (const batcher of this.open) batcher.shutDown();
  }
}
