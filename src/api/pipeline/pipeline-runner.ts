import { addAbortListener, setMaxListeners } from 'node:events';
import { explained, hasCode } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import { Described } from '../../../places/describing.js';
import { checkInteger, checkOptions, checkPriority, invalid } from '../../../places/validation.js';
import { abortError, checkSignal } from '../../core/order/abort.js';
import { CallerContext, callingBody } from '../../core/order/running-bodies.js';
import { Queue } from '../../support/queue.js';
import { endOfLongTurn } from '../../support/turn.js';
import { Scope, type ScopeServices } from '../scope.js';
import { InFlightItem } from './in-flight-item.js';
import type { Outcome } from './outcome.js';
import type { ItemCallback, Pipeline, PipelineOptions, PipelineSource } from './pipeline.js';
import { SourceReader } from './source-reader.js';

/** Enough for one item in each stage: upload, kernels, download and the JavaScript thread. */
const DEFAULT_DEPTH = 4;

/**
 * The object behind `Pipeline`. One loop reads the source and starts items, and another yields their results, so that
 * neither the source nor the consumer waits for the other until `depth` items are in flight.
 */
export class PipelineRunner<Item> extends Described implements Pipeline<unknown> {
  readonly #services: ScopeServices;
  readonly #callback: ItemCallback<Item, unknown>;
  readonly #depth: number;
  readonly #signal: AbortSignal | undefined;
  readonly #priority: number;
  readonly #onError: PipelineOptions<Item>['onError'];
  readonly #reader: SourceReader<Item>;
  readonly #caller = new CallerContext();
  readonly #results = this.#yieldResults();
  readonly #inFlight = new Queue<InFlightItem<Item>>();
  readonly #stopping = new AbortController();
  #isFeeding = true;
  /** Thrown after the last item's result: the source failed, or the scheduler was closed. */
  #finalError: { readonly error: unknown } | undefined;
  #abortListener: Disposable | undefined;
  readonly #waiters: (() => void)[] = [];

  constructor(
    services: ScopeServices,
    source: PipelineSource<Item>,
    callback: ItemCallback<Item, unknown>,
    options: PipelineOptions<Item>,
  ) {
    super();
    if (typeof callback !== 'function') throw invalid("A pipeline's callback", 'a function', callback);
    checkOptions('scheduler.pipeline', options, ['depth', 'signal', 'priority', 'onError']);
    const { depth = DEFAULT_DEPTH, signal, priority = 0, onError } = options;
    if (onError !== undefined && typeof onError !== 'function')
      throw invalid('onError', 'a function', onError);
    this.#services = services;
    this.#callback = callback;
    this.#depth = checkInteger('depth', depth, 1);
    this.#signal = checkSignal(signal);
    this.#priority = checkPriority(priority);
    this.#onError = onError;
    // The source is opened last, so that an invalid argument leaves it untouched.
    this.#reader = new SourceReader(source);
    // Every item in flight may add an abort listener.
    setMaxListeners(0, this.#stopping.signal);
  }

  next(): Promise<IteratorResult<unknown, undefined>> {
    return this.#results.next();
  }

  /** Stops the pipeline first, since a generator's own `return` would wait for a pending `next`. */
  async return(): Promise<IteratorResult<unknown, undefined>> {
    await Promise.all([this.#stop(), this.#results.return(undefined)]);
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.return();
  }

  /** The source and the callbacks get the async context of the `pipeline()` call. Their waits count for the consumer. */
  #asCaller<Result>(callback: () => Result): Result {
    return this.#caller.run(callback, callingBody());
  }

  async #feed(): Promise<void> {
    for (let index = 0; ; index++) {
      while (this.#isFeeding && this.#inFlight.size >= this.#depth) await this.#stateChange();
      await endOfLongTurn();
      if (!this.#isFeeding) return;
      const { done, value } = await this.#reader.read();
      if (done || !this.#isFeeding) return;
      this.#start(value, index);
    }
  }

  #start(item: Item, index: number): void {
    const { signal } = this.#stopping;
    const callback = this.#callback;
    this.#services.admission.checkOpen();
    const scope = new Scope(this.#services, { signal, priority: this.#priority });
    const entry = new InFlightItem(item, index, scope);
    this.#inFlight.push(entry);
    entry.run(() => callback(item, scope, { index, signal })).then(this.#noteOutcome);
    // Flush now, so that the GPU starts on this item before copying the next item's input occupies this thread.
    this.#services.core.sequencer.flush();
    this.#wake();
  }

  readonly #noteOutcome = (outcome: Outcome): void => {
    if ('error' in outcome && !this.#maySkip(outcome.error)) this.#isFeeding = false;
    this.#wake();
  };

  /** Whether `onError` may skip a failed item. After a device fault or the scheduler's close, every item would fail. */
  #maySkip(error: unknown): boolean {
    return this.#onError !== undefined && this.#services.admission.isOpen && !hasCode(error, 'DEVICE_FAULT');
  }

  async *#yieldResults(): AsyncGenerator<unknown, undefined> {
    const signal = this.#signal;
    try {
      this.#asCaller(() => this.#begin());
      for (let entry = await this.#nextFinished(); entry; entry = await this.#nextFinished()) {
        const outcome = entry.outcome as Outcome;
        if ('result' in outcome) yield outcome.result;
        else if (this.#maySkip(outcome.error)) await this.#skip(outcome.error, entry);
        else throw outcome.error;
      }
      if (signal?.aborted) throw explained('The pipeline was aborted', abortError(signal));
      if (this.#finalError && !this.#stopping.signal.aborted) throw this.#finalError.error;
    } finally {
      await this.#stopQuietly();
    }
  }

  /** Passes a failed item to `onError`, and waits for that unless the pipeline stops: a stop waits for no callback. */
  async #skip(error: unknown, { item, index }: InFlightItem<Item>): Promise<void> {
    let isSettled = false;
    const handling = this.#asCaller(async () => this.#onError?.(error, item, index));
    const settle = () => {
      isSettled = true;
      this.#wake();
    };
    handling.then(settle, settle);
    while (!isSettled && !this.#stopping.signal.aborted) await this.#stateChange();
    if (isSettled) await handling;
  }

  #begin(): void {
    if (this.#signal?.aborted) this.#stopQuietly();
    else if (this.#signal)
      this.#abortListener = addAbortListener(this.#signal, () => void this.#stopQuietly());
    this.#feed()
      .catch((error: unknown) => {
        this.#finalError = { error };
      })
      .then(() => {
        this.#isFeeding = false;
        this.#wake();
      });
  }

  /** Waits for the oldest item in flight to finish, and dequeues it. Undefined after the last item, or a stop. */
  async #nextFinished(): Promise<InFlightItem<Item> | undefined> {
    await endOfLongTurn();
    while (!this.#stopping.signal.aborted) {
      const oldest = this.#inFlight.first;
      if (oldest?.outcome) {
        this.#wake();
        return this.#inFlight.shift();
      }
      if (!oldest && !this.#isFeeding) break;
      await this.#stateChange();
    }
    return undefined;
  }

  /** Stops reading and aborts the items in flight. It rejects only if closing the source fails. */
  #stop(): Promise<void> {
    this.#isFeeding = false;
    this.#abortListener?.[Symbol.dispose]();
    this.#stopping.abort(this.#signal?.reason);
    this.#wake();
    return this.#cleanUp();
  }

  /** Like `#stop`, for when a failure to close the source must not hide the pipeline's own error or abort. */
  #stopQuietly(): Promise<void> {
    return this.#stop().catch(() => {});
  }

  /** Closes the source after the tasks that have started, which may still use it. It waits for no callback. */
  readonly #cleanUp = once(async () => {
    const closes: Promise<void>[] = [];
    while (this.#inFlight.first) closes.push((this.#inFlight.shift() as InFlightItem<Item>).scope.close());
    await Promise.allSettled(closes);
    await this.#asCaller(() => this.#reader.close());
  });

  /** Resolves at the next `#wake()`. */
  #stateChange(): Promise<void> {
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  #wake(): void {
    for (const resolve of this.#waiters.splice(0)) resolve();
  }

  override toString(): string {
    return `a pipeline of depth ${this.#depth}`;
  }
}
