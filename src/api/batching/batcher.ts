// What users see of batchers.
import type { Data, Tile } from '../../core/data/data.js';
import type { ArrayOf, ElementType, FloatsFor } from '../../core/data/element-types.js';
import type { Scope } from '../scope.js';

/**
 * The type and shape of one array of a request. In a batch, it gains a first axis with a row for each
 * request.
 */
export interface RowDescription<Type extends ElementType = ElementType> {
  readonly dtype: Type;
  readonly shape: readonly number[];
}

export type BatcherInput = RowDescription | { readonly [name: string]: RowDescription };

export interface BatcherOptions<Input extends BatcherInput = BatcherInput> {
  /** What one request holds: an array, or an object of arrays. */
  input: Input;
  /**
   * The most requests in a batch. A smaller batch is padded to the next power of two, but never past this
   * size.
   */
  maxBatch: number;
  /** For how long a request may wait for others to fill its batch. Defaults to 0. */
  maxDelayMs?: number | undefined;
  /**
   * With this many requests waiting for a batch, `run` rejects with `QUEUE_FULL`. Defaults to 4,096, or to
   * `maxBatch` if that is more.
   */
  queueLimit?: number | undefined;
  /** The priority of every batch's tasks, unless `scope.on` is given another. Defaults to 0. */
  priority?: number | undefined;
  /** What errors and metrics call the batcher. */
  name?: string | undefined;
}

/** What `batcher.run` takes: a typed array for each array that `input` describes. */
export type RequestOf<Input> =
  Input extends RowDescription<infer Type>
    ? ArrayOf[Type] | FloatsFor<Type>
    : { readonly [Name in keyof Input]: RequestOf<Input[Name]> };

/** What a batcher's callback gets: logical data for each array that `input` describes. */
export type BatchOf<Input> =
  Input extends RowDescription<infer Type> ? Data<Type> : { [Name in keyof Input]: BatchOf<Input[Name]> };

/** Data, or an object of data, with as many rows as the batch. */
export type BatchOutput<Output> = Tile | Record<keyof Output, Tile>;

/** Submits one batch's tasks in its scope, and returns what to read back. */
export type BatchCallback<Input, Output> = (
  batch: BatchOf<Input>,
  scope: Scope,
) => Output | PromiseLike<Output>;

export interface RunOptions {
  /** Rejects this request at once with `ABORTED`. The others of its batch go on. */
  signal?: AbortSignal | undefined;
}

/**
 * Takes requests one at a time, and runs those that are waiting as one batch. `scheduler.batcher` makes one.
 */
export interface Batcher<Request, Result> extends AsyncDisposable {
  /**
   * Submits one request, and resolves to a copy of its row of the batch's output. The request is copied
   * before this returns, so its arrays may be reused at once.
   */
  run(request: Request, options?: RunOptions): Promise<Result>;
  /** Refuses new requests, and resolves once the earlier ones are answered. */
  close(): Promise<void>;
}
