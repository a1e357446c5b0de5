import { availableParallelism } from 'node:os';
import { contextOf, type ExecPlace } from '../places/exec-place.js';
import { checkInteger, checkOptions, invalid } from '../places/validation.js';
import { Backpressure } from './backpressure.js';
import { type ArrayOptions, createData, createToken, type DataDescription } from './data/create.js';
import type { Data, Token, TokenOptions } from './data/data.js';
import type { ElementArray, ElementType, ElementTypeOf } from './data/element-types.js';
import type { Executor, ExecutorOptions } from './executor.js';
import type { RecordedGraph } from './recording/graph.js';
import { record } from './recording/record.js';
import { Runtime } from './runtime.js';
import type { Stats } from './stats.js';
import { Submitter } from './tasks/submitter.js';

export interface SchedulerOptions {
  /** The most bytes to hold on each device. A task that does not fit fails with `OUT_OF_MEMORY`. */
  memoryLimit?: number | undefined;
  /** How many host tasks run at once. Defaults to the number of CPUs, and at least 4. */
  hostConcurrency?: number | undefined;
  /** Whether launches that repeat go out as CUDA graphs. Defaults to `'auto'`. `record` works with either. */
  replay?: 'auto' | 'off' | undefined;
}

/** Runs tasks so that they give what they would give one by one, in the order of submission. */
export class Scheduler implements AsyncDisposable {
  readonly #runtime: Runtime;
  readonly #backpressure: Backpressure;
  /** Those with no options, so that `on(place).launch(…)` in a loop makes nothing new. */
  readonly #executors = new WeakMap<ExecPlace, Submitter>();

  constructor(options: SchedulerOptions = {}) {
    checkOptions('Scheduler', options, ['memoryLimit', 'hostConcurrency', 'replay']);
    const {
      memoryLimit = Infinity,
      hostConcurrency = Math.max(4, availableParallelism()),
      replay = 'auto',
    } = options;
    if (memoryLimit !== Infinity) checkInteger('memoryLimit', memoryLimit, 1);
    if (hostConcurrency !== Infinity) checkInteger('hostConcurrency', hostConcurrency, 1);
    if (replay !== 'auto' && replay !== 'off') throw invalid('replay', "'auto' or 'off'", replay);
    this.#runtime = new Runtime(memoryLimit, hostConcurrency, replay === 'auto');
    this.#backpressure = new Backpressure(this.#runtime);
  }

  /** Logical data from the bits of 16-bit floats. */
  data<Type extends 'float16' | 'bfloat16'>(
    bits: Uint16Array,
    options: ArrayOptions<Type> & { dtype: Type },
  ): Data<Type>;
  /** Logical data with a copy of the array's contents, taken now. */
  data<Values extends ElementArray | Uint8ClampedArray>(
    values: Values,
    options?: ArrayOptions<ElementTypeOf<Values>>,
  ): Data<ElementTypeOf<Values>>;
  /** Logical data that has no memory until a task uses it. */
  data<Type extends ElementType>(description: DataDescription<Type>): Data<Type>;
  data(source: unknown, options?: ArrayOptions<ElementType>): unknown {
    this.#runtime.checkOpen();
    return createData(this.#runtime, source, options);
  }

  token(options: TokenOptions = {}): Token {
    this.#runtime.checkOpen();
    return createToken(this.#runtime, options) as Token;
  }

  /** Submits tasks to a place. The result is small, and may be kept and used again. */
  on<Place extends ExecPlace>(place: Place, options?: ExecutorOptions): Executor<Place> {
    this.#runtime.checkOpen();
    const context = contextOf("scheduler.on's place", place);
    if (options !== undefined) return new Submitter(this.#runtime, context, options) as Executor<Place>;
    if (!this.#executors.has(place)) this.#executors.set(place, new Submitter(this.#runtime, context, {}));
    return this.#executors.get(place) as Executor<Place>;
  }

  /**
   * Makes a graph of the launches, GPU bodies and `set`s that a synchronous function submits. None of them runs
   * until `graph.launch()`.
   */
  record(submit: () => void): Promise<RecordedGraph> {
    this.#runtime.recording?.refuse('another record()', 'Submit its tasks in this one');
    return record(this.#runtime, submit);
  }

  /** Waits for all that is submitted so far. Rejects, once, with a failure that reached no `done` or `get`. */
  async wait(): Promise<void> {
    const { serial } = this.#runtime.sequencer;
    await this.#runtime.drain();
    this.#runtime.ledger.report(serial);
  }

  /** Resolves when the place, or else every place, has room for more tasks. Await it in a loop that submits. */
  ready(place?: ExecPlace): Promise<void> {
    try {
      this.#runtime.checkOpen();
      return this.#backpressure.ready(place);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Gives cached memory back to the driver, which waits for the device's running kernels to take it. */
  async trim(): Promise<void> {
    this.#runtime.sequencer.closeWindow();
    await this.#runtime.memory.trim();
  }

  stats(): Stats {
    this.#runtime.sequencer.closeWindow();
    return { ...this.#runtime.stats };
  }

  /** Refuses new work, waits as `wait()` does, and frees all data. Places and kernels stay open. */
  async close(): Promise<void> {
    await this.#runtime.close();
    this.#runtime.ledger.report(Infinity);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
