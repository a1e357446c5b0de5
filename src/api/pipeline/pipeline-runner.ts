import { addAbortListener, setMaxListeners } from 'node:events';
import { explained, hasCode } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import { Described } from '../../../places/describing.js';
import { checkInteger, checkOptions, checkPriority, invalid } from '../../../places/validation.js';
import { abortion, checkSignal } from '../../core/order/abort.js';
import { Queue } from '../../support/queue.js';
import { endOfLongTurn } from '../../support/turn.js';
import type { Runtime } from '../runtime.js';
import { Scope } from '../scope.js';
import { type Outcome, Passage } from './in-flight-item.js';
import type { ItemCallback, Pipeline, PipelineOptions, PipelineSource } from './pipeline.js';
import { Intake } from './source-reader.js';

/** An item each for the upload, the kernels and the download, and one for the JavaScript thread. */
const USUAL_DEPTH = 4;

/**
 * The object behind `Pipeline`. One loop feeds items in and another hands results out, so that neither end waits for
 * the other, beyond `depth`.
 */
export class Conveyor<Item> extends Described implements Pipeline<unknown> {
  readonly #runtime: Runtime;
  readonly #callback: ItemCallback<Item, unknown>;
  readonly #depth: number;
  readonly #signal: AbortSignal | undefined;
  readonly #priority: number;
  readonly #onError: PipelineOptions<Item>['onError'];
  readonly #intake: Intake<Item>;
  readonly #results = this.#handOut();
  readonly #passages = new Queue<Passage<Item>>();
  readonly #stopping = new AbortController();
  #isFeeding = true;
  /** What comes after the last passage: the source's failure, or a closed scheduler. */
  #lastWord: { readonly error: unknown } | undefined;
  #listener: Disposable | undefined;
  readonly #sleepers: (() => void)[] = [];

  constructor(
    runtime: Runtime,
    source: PipelineSource<Item>,
    callback: ItemCallback<Item, unknown>,
    options: PipelineOptions<Item>,
  ) {
    super();
    if (typeof callback !== 'function') throw invalid("A pipeline's callback", 'a function', callback);
    checkOptions('scheduler.pipeline', options, ['depth', 'signal', 'priority', 'onError']);
    const { depth = USUAL_DEPTH, signal, priority = 0, onError } = options;
    if (onError !== undefined && typeof onError !== 'function')
      throw invalid('onError', 'a function', onError);
    this.#runtime = runtime;
    this.#callback = callback;
    this.#depth = checkInteger('depth', depth, 1);
    this.#signal = checkSignal(signal);
    this.#priority = checkPriority(priority);
    this.#onError = onError;
    // Last, so that a refusal leaves the source as it was.
    this.#intake = new Intake(source);
    // Every item in flight may listen.
    setMaxListeners(0, this.#stopping.signal);
  }

  next(): Promise<IteratorResult<unknown, undefined>> {
    return this.#results.next();
  }

  /** It stops first, since a generator's own `return` waits for a pending `next`. */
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

  async #feed(): Promise<void> {
    for (let index = 0; ; index++) {
      while (this.#isFeeding && this.#passages.size >= this.#depth) await this.#change();
      await endOfLongTurn();
      if (!this.#isFeeding) return;
      const { done, value } = await this.#intake.draw();
      if (done || !this.#isFeeding) return;
      this.#start(value, index);
    }
  }

  #start(item: Item, index: number): void {
    const { signal } = this.#stopping;
    const callback = this.#callback;
    this.#runtime.checkOpen();
    const scope = new Scope(this.#runtime, { signal, priority: this.#priority });
    const passage = new Passage(item, index, scope);
    this.#passages.push(passage);
    passage.run(() => callback(item, scope, { index, signal })).then(this.#noteOutcome);
    // The GPU starts on this item before the next one's copy takes the thread.
    this.#runtime.sequencer.closeWindow();
    this.#wake();
  }

  readonly #noteOutcome = (outcome: Outcome): void => {
    if ('error' in outcome && !this.#maySkip(outcome.error)) this.#isFeeding = false;
    this.#wake();
  };

  /** After a fault or a close, every item would be a bad one. */
  #maySkip(error: unknown): boolean {
    return this.#onError !== undefined && this.#runtime.isOpen && !hasCode(error, 'DEVICE_FAULT');
  }

  async *#handOut(): AsyncGenerator<unknown, undefined> {
    const signal = this.#signal;
    try {
      this.#begin();
      for (let passage = await this.#nextOver(); passage; passage = await this.#nextOver()) {
        const outcome = passage.outcome as Outcome;
        if ('result' in outcome) yield outcome.result;
        else if (this.#maySkip(outcome.error)) await this.#skip(outcome.error, passage);
        else throw outcome.error;
      }
      if (signal?.aborted) throw explained('The pipeline was aborted', abortion(signal));
      if (this.#lastWord && !this.#stopping.signal.aborted) throw this.#lastWord.error;
    } finally {
      await this.#stopQuietly();
    }
  }

  /** A stop waits for `onError` no more than for any other callback. */
  async #skip(error: unknown, { item, index }: Passage<Item>): Promise<void> {
    let isOver = false;
    const heard = (async () => this.#onError?.(error, item, index))();
    const end = () => {
      isOver = true;
      this.#wake();
    };
    heard.then(end, end);
    while (!isOver && !this.#stopping.signal.aborted) await this.#change();
    if (isOver) await heard;
  }

  #begin(): void {
    if (this.#signal?.aborted) this.#stopQuietly();
    else if (this.#signal) this.#listener = addAbortListener(this.#signal, () => void this.#stopQuietly());
    this.#feed()
      .catch((error: unknown) => {
        this.#lastWord = { error };
      })
      .then(() => {
        this.#isFeeding = false;
        this.#wake();
      });
  }

  /** The oldest passage, once it is over. Undefined at the end, and after a stop. */
  async #nextOver(): Promise<Passage<Item> | undefined> {
    await endOfLongTurn();
    while (!this.#stopping.signal.aborted) {
      const oldest = this.#passages.first;
      if (oldest?.outcome) {
        this.#wake();
        return this.#passages.shift();
      }
      if (!oldest && !this.#isFeeding) break;
      await this.#change();
    }
    return undefined;
  }

  /** Only the source's own clean-up can make it reject. */
  #stop(): Promise<void> {
    this.#isFeeding = false;
    this.#listener?.[Symbol.dispose]();
    this.#stopping.abort(this.#signal?.reason);
    this.#wake();
    return this.#cleanUp();
  }

  /** For when there is other news, which a failure of the source's clean-up must not replace. */
  #stopQuietly(): Promise<void> {
    return this.#stop().catch(() => {});
  }

  /** It waits for the tasks that have started, which may still use the source, but for no callback. */
  readonly #cleanUp = once(async () => {
    const closes: Promise<void>[] = [];
    while (this.#passages.first) closes.push((this.#passages.shift() as Passage<Item>).scope.close());
    await Promise.allSettled(closes);
    await this.#intake.release();
  });

  #change(): Promise<void> {
    return new Promise((resolve) => this.#sleepers.push(resolve));
  }

  #wake(): void {
    for (const resolve of this.#sleepers.splice(0)) resolve();
  }

  override toString(): string {
    return `a pipeline of depth ${this.#depth}`;
  }
}
