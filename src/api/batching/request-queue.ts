import { performance } from 'node:perf_hooks';
import type { ExecPlaceError } from '../../../native/errors.js';
import { onAbort } from '../../core/order/abort.js';
import { List, type ListNode } from '../../support/list.js';
import type { Rows } from './inputs.js';
import type { Contents } from './outputs.js';

/** A call of `run`. One that is aborted while in a batch is settled again with the others, to no effect. */
export class PendingRequest {
  readonly rows: Rows;
  readonly arrival = performance.now();
  readonly result: Promise<Contents>;
  /** Set while it is in the queue. */
  node: ListNode<PendingRequest> | undefined = undefined;
  #resolve!: (result: Contents) => void;
  #reject!: (error: unknown) => void;
  #stopWatching: (() => void) | undefined;

  constructor(rows: Rows) {
    this.rows = rows;
    this.result = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  /** Calls `cancel` if the signal aborts before the request is settled. */
  watch(signal: AbortSignal, cancel: (error: ExecPlaceError) => void): void {
    this.#stopWatching = onAbort(signal, cancel);
  }

  resolve(result: Contents): void {
    this.#stopWatching?.();
    this.#resolve(result);
  }

  reject(error: unknown): void {
    this.#stopWatching?.();
    this.#reject(error);
  }
}

/** The requests that wait for a batch, oldest first. Any of them may leave. */
export class RequestQueue {
  readonly #requests = new List<PendingRequest>();
  #length = 0;

  get length(): number {
    return this.#length;
  }

  get oldest(): PendingRequest | undefined {
    return this.#requests.first;
  }

  push(request: PendingRequest): void {
    request.node = this.#requests.push(request);
    this.#length++;
  }

  /** Does nothing if the request has left already. */
  remove(request: PendingRequest): void {
    if (!request.node) return;
    this.#requests.remove(request.node);
    request.node = undefined;
    this.#length--;
  }

  /** Removes up to that many of the oldest. */
  take(most: number): PendingRequest[] {
    const taken: PendingRequest[] = [];
    for (let request = this.oldest; request && taken.length < most; request = this.oldest) {
      this.remove(request);
      taken.push(request);
    }
    return taken;
  }

  rejectAll(error: unknown): void {
    for (const request of this.take(this.#length)) request.reject(error);
  }
}
