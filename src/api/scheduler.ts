import type { ExecPlaceError } from '../../native/errors.js';
import type { ExecPlace } from '../../places/exec-place.js';
import type { GpuPlace } from '../../places/place.js';
import { checkBoolean, checkDuration } from '../../places/validation.js';
import type { Access, Data, Variable } from '../core/data/data.js';
import type { ElementType } from '../core/data/element-types.js';
import { awaiting } from '../core/order/await-guard.js';
import { waitForAll } from '../core/order/deadlock.js';
import { ROOT_SCOPE } from '../support/failure.js';
import type { DetailedStats, Stats } from '../support/stats.js';
import type { KernelModule } from '../work/kernels/kernel-module.js';
import type {
  BatchCallback,
  Batcher,
  BatcherInput,
  BatcherOptions,
  BatchOutput,
  RequestOf,
} from './batching/batcher.js';
import { BatcherImpl } from './batching/batcher-impl.js';
import { colocate } from './colocation/colocate.js';
import type { ColocateOptions, Colocation } from './colocation/colocation.js';
import type { GlobalOptions } from './interop/globals.js';
import type { ForeignArray, LendOptions, Loan, StreamOptions } from './interop/interop.js';
import { finishInto, startAfter } from './interop/streams.js';
import type {
  ItemCallback,
  Pipeline,
  PipelineOptions,
  PipelineSource,
  ResultOf,
} from './pipeline/pipeline.js';
import { PipelineRunner } from './pipeline/pipeline-runner.js';
import type { RecordedGraph, RepeatOptions } from './recording/graph.js';
import { record } from './recording/record.js';
import { Runtime } from './runtime.js';
import { Scope, type ScopeOptions } from './scope.js';
import { checkSettings, type SchedulerOptions } from './settings.js';
import { Workspace } from './workspace.js';

export type Health = { readonly ok: true } | { readonly ok: false; readonly error: ExecPlaceError };

export interface CloseOptions {
  /**
   * After this long, `close` stops waiting for unfinished work and rejects with `TIMED_OUT`. Defaults to no
   * limit.
   */
  timeoutMs?: number | undefined;
}

/** Runs tasks so that they give what they would give one by one, in the order of submission. */
export class Scheduler extends Workspace implements AsyncDisposable {
  readonly #runtime: Runtime;

  constructor(options: SchedulerOptions = {}) {
    const runtime = new Runtime(checkSettings(options));
    super(runtime, undefined);
    this.#runtime = runtime;
  }

  /** @internal For the bindings and the tools. */
  get runtime(): Runtime {
    return this.#runtime;
  }

  /** A boundary for one request or item: its data, its failures and its `wait()`. */
  scope(options: ScopeOptions = {}): Scope {
    this.#runtime.admission.checkOpen();
    return new Scope(this.#runtime, options);
  }

  /**
   * Calls back for each item of the source with a scope of its own, up to `depth` items ahead of the consumer, and
   * gives the results in order. The callback submits the item's tasks, and returns the data to read back.
   */
  pipeline<Item, Output>(
    source: PipelineSource<Item>,
    callback: ItemCallback<Item, Output>,
    options: PipelineOptions<Item> = {},
  ): Pipeline<ResultOf<Output>> {
    this.#runtime.admission.checkOpen();
    return new PipelineRunner(this.#runtime, source, callback, options) as Pipeline<unknown> as Pipeline<
      ResultOf<Output>
    >;
  }

  /**
   * Joins requests into batches. The callback gets each batch as data with a row for each request, submits its tasks in
   * the scope, and returns data with a row for each result.
   */
  batcher<Input extends BatcherInput, Output extends BatchOutput<Output>>(
    options: BatcherOptions<Input>,
    callback: BatchCallback<Input, Output>,
  ): Batcher<RequestOf<Input>, ResultOf<Output>> {
    this.#runtime.admission.checkOpen();
    return new BatcherImpl(this.#runtime, options, callback);
  }

  /**
   * Shares a place between urgent requests and bulk work. It keeps measuring both, and picks the layout
   * (preemption, a priority or a split of the SMs) that meets the latency target with the most bulk
   * throughput.
   */
  colocate(place: GpuPlace, options: ColocateOptions): Promise<Colocation> {
    return colocate(this.#runtime, place, options);
  }

  /**
   * Logical data in another library's memory, with no copy. The memory is the scheduler's to use until the data is
   * closed, which leaves the final contents there.
   */
  adopt<Type extends ElementType>(array: ForeignArray<Type>): Data<Type> {
    return this.#runtime.adoptions.adopt(array) as Data as Data<Type>;
  }

  /**
   * A module's `__device__` or `__constant__` variable as logical data, with the contents that it has now. A launch that
   * uses the variable must pass an access to it after the kernel's arguments.
   */
  global<Type extends ElementType>(
    module: KernelModule,
    name: string,
    options: GlobalOptions<Type>,
  ): Variable<Type> {
    return this.#runtime.globals.bind(module, name, options) as Data as Variable<Type>;
  }

  /**
   * Lets another library use data as the access says, at this point of the program. With a stream, it resolves once
   * the stream has been told to wait for the contents; without one, once they are there.
   */
  lend<Type extends ElementType>(access: Access<Type>, options: LendOptions = {}): Promise<Loan<Type>> {
    return this.#runtime.loans.lend(access, options) as Promise<Loan> as Promise<Loan<Type>>;
  }

  /**
   * Makes a graph of the launches, GPU bodies and `set`s that a synchronous function submits. None of them runs
   * until `graph.launch()`. With `repeat`, each launch is a loop on the device.
   */
  record(submit: () => void, repeat?: RepeatOptions): Promise<RecordedGraph> {
    this.#runtime.admission.sink.checkRunsNow('another record()', 'Submit its tasks in this one');
    return this.#runtime.core.deadline.bound(
      record(this.#runtime, submit, repeat === undefined ? {} : repeat),
    );
  }

  /** Waits for all that is submitted so far. Rejects, once, with a failure outside scopes that reached no `done` or `get`. */
  wait(): Promise<void> {
    const { core } = this.#runtime;
    return awaiting(waitForAll("the scheduler's wait()", core), async () => {
      const { serial } = core.sequencer;
      await core.drain();
      core.failures.report(ROOT_SCOPE, serial);
    });
  }

  /** Has all tasks that have yet to start wait for the work that this `CUstream` has now. */
  startAfter(stream: bigint, options: StreamOptions = {}): void {
    startAfter(this.#runtime, stream, options);
  }

  /** `wait()`, but it is this `CUstream` that waits for the GPU. Resolves once it has been told to. */
  finishInto(stream: bigint, options: StreamOptions = {}): Promise<void> {
    return finishInto(this.#runtime, stream, options);
  }

  /**
   * Resolves when the place, one of the places, or else every place, has room for more tasks. Await it in a loop that
   * submits.
   */
  ready(where?: ExecPlace | readonly GpuPlace[]): Promise<void> {
    try {
      this.#runtime.admission.checkOpen();
      return this.#runtime.backpressure.ready(where);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Gives cached memory back to the driver, which waits for the device's running kernels to take it. */
  async trim(): Promise<void> {
    await this.#runtime.core.trim();
  }

  /** Whether the GPU can still be used. It waits for nothing, so it suits a liveness probe. */
  health(): Health {
    const error = this.#runtime.core.findFault();
    return error ? { ok: false, error } : { ok: true };
  }

  /**
   * Aborts once the scheduler learns of a kernel fault. Its `reason` is the error that `health()` reports.
   */
  get faultSignal(): AbortSignal {
    return this.#runtime.core.faults.signal;
  }

  // `stats` and `close` also serve as callbacks, as of a signal or a promise. So they ignore any argument, or any part of
  // one, that is not their option, and each has a signature with no parameter.

  /** A copy of the counters as they are now. */
  stats(): Stats;
  /**
   * The counters, with figures for each place, priority and device. GPU time is measured from the first such
   * call on.
   */
  stats(options: { detailed: true }): DetailedStats;
  stats(options?: { detailed?: boolean | undefined }): Stats;
  stats(options?: { detailed?: boolean | undefined }): Stats {
    const { core } = this.#runtime;
    return checkBoolean('detailed', options?.detailed ?? false) ? core.detailedStats() : core.currentStats();
  }

  /**
   * Refuses new work, waits as `wait()` does, and frees all data. Rejects with `BUSY` while a loan is open.
   */
  close(): Promise<void>;
  /** The same, with a limit on how long it waits. */
  close(options?: CloseOptions): Promise<void>;
  close(options?: CloseOptions): Promise<void> {
    const { core, loans } = this.#runtime;
    return awaiting(waitForAll("the scheduler's close()", core), async () => {
      const timeoutMs = options?.timeoutMs;
      if (timeoutMs !== undefined) checkDuration('timeoutMs', timeoutMs);
      loans.checkNoneOpen();
      await this.#runtime.close(timeoutMs);
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
