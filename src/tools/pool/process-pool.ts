import { ExecPlaceError } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import { Described } from '../../../places/describing.js';
import type { PipelineSource } from '../../api/pipeline/pipeline.js';
import { SourceReader } from '../../api/pipeline/source-reader.js';
import type { Backend } from './backend.js';
import { LocalPool } from './local/local-pool.js';
import { checkMapOptions, checkPoolOptions, type MapOptions, type PoolOptions } from './options.js';
import { mapInOrder } from './ordered-map.js';
import { RedisPool } from './redis/redis-pool.js';
import { resultOf } from './wire/replies.js';
import { encode } from './wire/values.js';

/** Runs a job module in a process for each GPU, and replaces a process that faults, crashes or hangs. */
export class ProcessPool<Item = unknown, Result = unknown> extends Described implements AsyncDisposable {
  readonly #backend: Backend;
  readonly #path: string;
  readonly #close = once(() => this.#backend.close());
  #isOpen = true;

  private constructor(backend: Backend, path: string) {
    super();
    this.#backend = backend;
    this.#path = path;
  }

  /**
   * Starts the processes, and resolves once each has loaded the job module. A relative path is resolved from
   * the working directory.
   */
  static async open<Item = unknown, Result = unknown>(
    module: string | URL,
    options: PoolOptions = {},
  ): Promise<ProcessPool<Item, Result>> {
    const settings = checkPoolOptions(module, options);
    const backend = await (settings.redis
      ? RedisPool.open(settings, settings.redis)
      : LocalPool.open(settings));
    return new ProcessPool(backend, settings.path);
  }

  /**
   * Runs one item, and resolves to its result. The item is copied before this returns, and may run more than
   * once if a process is lost. Items and results may be anything that `structuredClone` can copy.
   */
  async run(item: Item): Promise<Result> {
    this.#checkOpen();
    return resultOf(await this.#backend.run(encode('item', item))) as Result;
  }

  /** Runs each item of the source, up to `depth` ahead of the consumer, and gives the results in order. */
  map(source: PipelineSource<Item>, options: MapOptions<Item> = {}): AsyncIterableIterator<Result> {
    this.#checkOpen();
    const { depth, onError } = checkMapOptions(options);
    return mapInOrder(new SourceReader(source), depth, onError, (item) => {
      this.#checkOpen();
      return this.run(item);
    });
  }

  /** Refuses new items, waits for those that it has taken, and ends the processes. */
  close(): Promise<void> {
    this.#isOpen = false;
    return this.#close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #checkOpen(): void {
    if (!this.#isOpen) throw new ExecPlaceError('CLOSED', `The pool of ${this.#path} is closed`);
  }

  override toString(): string {
    return `a pool of ${this.#path}`;
  }
}
