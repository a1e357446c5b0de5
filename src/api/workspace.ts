import { contextOf, type ExecPlace } from '../../places/exec-place.js';
import type { GpuPlace } from '../../places/place.js';
import { checkPlaces } from '../../places/place-list.js';
import type { Data, Token, TokenOptions } from '../core/data/data.js';
import type { ElementArray, ElementType, ElementTypeOf } from '../core/data/element-types.js';
import { Chooser } from './executors/chooser.js';
import type { Executor, ExecutorOptions } from './executors/executor.js';
import { PlaceGrid } from './executors/place-grid.js';
import { Submitter } from './executors/submitter.js';
import { type ArrayOptions, createData, createToken, type DataDescription } from './handles/create.js';
import type { Grid, GridOptions } from './parallel/parallel-for.js';
import type { Runtime } from './runtime.js';
import type { ScopeState } from './submission/scope-state.js';

/** What a scheduler and its scopes both offer: making data, and submitting tasks. */
export abstract class Workspace {
  readonly #runtime: Runtime;
  readonly #scope: ScopeState | undefined;
  /** Those with no options, so that `on(place).launch(…)` in a loop makes nothing new. */
  readonly #executors = new WeakMap<ExecPlace, Submitter>();

  /** @internal */
  constructor(runtime: Runtime, scope: ScopeState | undefined) {
    this.#runtime = runtime;
    this.#scope = scope;
  }

  /** @internal */
  get runtime(): Runtime {
    return this.#runtime;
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
    this.#checkOpen();
    return createData(this.#runtime, source, options).belongingTo(this.#scope);
  }

  /** Something that tasks can access only to be ordered. */
  token(options: TokenOptions = {}): Token {
    this.#checkOpen();
    return createToken(this.#runtime, options).belongingTo(this.#scope) as Token;
  }

  /** Submits tasks to a place. The result is small, and may be kept and used again. */
  on<Place extends ExecPlace>(place: Place, options?: ExecutorOptions): Executor<Place>;
  /** The same, but each task goes to one of the places, by measured times, their load and where its data is. */
  on(places: readonly GpuPlace[], options?: ExecutorOptions): Executor<GpuPlace>;
  on(where: ExecPlace | readonly GpuPlace[], options?: ExecutorOptions): unknown {
    this.#checkOpen();
    if (Array.isArray(where)) {
      const places = checkPlaces("on's places", where);
      return new Chooser(this.#runtime, this.#scope, places, options === undefined ? {} : options);
    }
    const place = where as ExecPlace;
    const context = contextOf("on's place", place);
    if (options !== undefined) return new Submitter(this.#runtime, this.#scope, context, options);
    let executor = this.#executors.get(place);
    if (!executor) {
      executor = new Submitter(this.#runtime, this.#scope, context, {});
      this.#executors.set(place, executor);
    }
    return executor;
  }

  /** Shares each `parallelFor` among these places. The result may be kept and used again. */
  grid(places: readonly GpuPlace[], options: GridOptions = {}): Grid {
    this.#checkOpen();
    return new PlaceGrid(this.#runtime, this.#scope, places, options) as Grid;
  }

  #checkOpen(): void {
    this.#runtime.checkOpen();
    this.#scope?.checkOpen();
  }
}
