// What users see of batchers.
import type { Data, Tile } from '../../core/data/data.js';
import type { ArrayOf, ElementType, FloatsFor } from '../../core/data/element-types.js';
import type { Scope } from '../scope.js';

/** One array of one request. A batch has a first axis more. */
export interface RowDescription<Type extends ElementType = ElementType> {
  readonly dtype: Type;
  readonly shape: readonly number[];
}

export type BatcherInput = RowDescription | { readonly [name: string]: RowDescription };

export interface BatcherOptions<Input extends BatcherInput = BatcherInput> {
  /** What one request holds: an array, or an object of arrays. */
  input: Input;
  /** The most requests in a batch. Batches are padded to a power of two, or to this. */
  maxBatch: number;
  /** For how long a request may wait for others to fill its batch. Defaults to 0. */
  maxDelayMs?: number | undefined;
  /** The most requests that wait for a batch. Past it, `run` rejects with `QUEUE_FULL`. Defaults to 4,096, or `maxBatch`. */
  queueLimit?: number | undefined;
  /** For the tasks of every batch, unless `on` gives another. */
  priority?: number | undefined;
  /** Shown in errors and metrics. */
  name?: string | undefined;
}

export type RequestOf<Input> =
  Input extends RowDescription<infer Type>
    ? ArrayOf[Type] | FloatsFor<Type>
    : { readonly [Name in keyof Input]: RequestOf<Input[Name]> };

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

/** Joins the requests that are waiting into batches. */
export interface Batcher<Request, Result> extends AsyncDisposable {
  /** Gives the request's row of its batch's output, in an array of its own. The request is copied before this returns. */
  run(request: Request, options?: RunOptions): Promise<Result>;
  /** Refuses new requests, and resolves once the earlier ones are answered. */
  close(): Promise<void>;
}
