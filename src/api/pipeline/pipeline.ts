// What users see of pipelines.
import type { Tile } from '../../core/data/data.js';
import type { ArrayOf } from '../../core/data/element-types.js';
import type { Task } from '../../work/tasks/task.js';
import type { Scope } from '../scope.js';

/** Node.js streams and web streams are async iterables too. */
export type PipelineSource<Item> = Iterable<Item> | AsyncIterable<Item>;

export interface ItemContext {
  /** The item's position in the source, from 0. */
  readonly index: number;
  /** Aborts when the pipeline stops, for whatever reason. */
  readonly signal: AbortSignal;
}

// The `[]`s in the return type make TypeScript infer `[a, b]` as a tuple, and not as an array.
/** Submits one item's tasks in its scope, and returns what to read back. */
export type ItemCallback<Item, Output> = (
  item: Item,
  scope: Scope,
  context: ItemContext,
) => Output | [] | PromiseLike<[]>;

export interface PipelineOptions<Item> {
  /** The most items that are taken from the source and whose results are not yet consumed. Defaults to 4. */
  depth?: number | undefined;
  /** Stops the pipeline, which then rejects with `ABORTED`. */
  signal?: AbortSignal | undefined;
  /** For the tasks of every item, unless `on` gives another. */
  priority?: number | undefined;
  /**
   * Called for each failed item, in the order of the source. That item then gives no result. Without it, or
   * if it throws, the pipeline stops with the error.
   */
  onError?: ((error: unknown, item: Item, index: number) => unknown) | undefined;
}

/** The results, in the order of the source. Nothing is drawn until the first is asked for. */
export interface Pipeline<Result> extends AsyncIterableIterator<Result>, AsyncDisposable {
  /** Stops it, as a `break` does, even while a `next()` is pending. */
  return(): Promise<IteratorResult<Result, undefined>>;
}

type Pending = Tile | Task<unknown> | PromiseLike<unknown>;

/** What a callback's output becomes: data gives its contents, and a task or a promise gives its result. */
export type ResultOf<Output> =
  Output extends Tile<infer Type>
    ? ArrayOf[Type]
    : Output extends Task<infer Result>
      ? Result
      : Output extends PromiseLike<infer Value>
        ? ResultOf<Value>
        : IsPlain<Output> extends true
          ? { [Key in keyof Output]: ResultOf<Output[Key]> }
          : Output;

/** TypeScript cannot tell an interface from a class, so either counts as plain if it has a member to read back. */
type IsPlain<Value> = Value extends readonly unknown[] | Record<string, unknown>
  ? true
  : [Extract<Value[keyof Value], Pending | readonly Pending[]>] extends [never]
    ? false
    : true;
