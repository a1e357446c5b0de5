import { contextOf, type ExecPlace } from '../../places/exec-place.js';
import type { GpuPlace } from '../../places/place.js';
import { checkPlaces } from '../../places/place-list.js';
import type { Data, Token, TokenOptions } from '../core/data/data.js';
import type { ElementArray, ElementType, ElementTypeOf, FloatsFor } from '../core/data/element-types.js';
import type { ExecutorOptions } from '../work/tasks/task.js';
import { ColocatedExecutor } from './colocation/colocated-executor.js';
import { Chooser, type ChooserServices } from './executors/chooser.js';
import type { Executor } from './executors/executor.js';
import { PlaceGrid } from './executors/place-grid.js';
import { Submitter } from './executors/submitter.js';
import { type ArrayOptions, createData, createToken, type DataDescription } from './handles/create.js';
import type { HandleServices } from './handles/handles.js';
import type { Grid, GridOptions } from './parallel/parallel-for.js';
import type { ScopeState } from './submission/scope-state.js';

/** @internal */
export type WorkspaceServices = HandleServices & ChooserServices;

/** What a scheduler and its scopes both offer: making data, and submitting tasks. */
export abstract class Workspace {
  readonly #services: WorkspaceServices;
  readonly #scope: ScopeState | undefined;
  /** The executors with no options, kept so that `on(place).launch(…)` in a loop makes nothing new. */
  readonly #executors = new WeakMap<ExecPlace, Submitter>();

  /** @internal */
  constructor(services: WorkspaceServices, scope: ScopeState | undefined) {
    this.#services = services;
    this.#scope = scope;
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
  /** Logical data from raw bytes, such as a file's, or from floats that are rounded to 16 bits. */
  data<Type extends ElementType>(
    contents: ArrayBufferLike | DataView | Uint8Array | FloatsFor<Type>,
    options: ArrayOptions<Type> & { dtype: Type },
  ): Data<Type>;
  /** Logical data that has no memory until a task uses it. */
  data<Type extends ElementType>(description: DataDescription<Type>): Data<Type>;
  data(source: unknown, options?: ArrayOptions<ElementType>): unknown {
    this.#checkOpen();
    return createData(this.#services, source, options).belongingTo(this.#scope);
  }

  /** Something that tasks can access only to be ordered. */
  token(options: TokenOptions = {}): Token {
    this.#checkOpen();
    return createToken(this.#services, options).belongingTo(this.#scope) as Token;
  }

  /** Submits tasks to a place. The result is small, and may be kept and used again. */
  on<Place extends ExecPlace>(place: Place, options?: ExecutorOptions): Executor<Place>;
  /** The same, but each task goes to one of the places, by measured times, their load and where its data is. */
  on(places: readonly GpuPlace[], options?: ExecutorOptions): Executor<GpuPlace>;
  /**
   * Submits through a colocation's `urgent` or `bulk`, with tasks that belong to this scope or scheduler. The
   * colocation sets their priority.
   */
  on(executor: Executor<GpuPlace>, options?: Pick<ExecutorOptions, 'name' | 'signal'>): Executor<GpuPlace>;
  on(where: ExecPlace | readonly GpuPlace[] | Executor<GpuPlace>, options?: ExecutorOptions): unknown {
    this.#checkOpen();
    if (where instanceof ColocatedExecutor) return where.within(this.#services, this.#scope, options);
    if (Array.isArray(where)) {
      const places = checkPlaces("on's places", where);
      return new Chooser(this.#services, this.#scope, places, options === undefined ? {} : options);
    }
    const place = where as ExecPlace;
    const context = contextOf("on's place", place);
    if (options !== undefined) return new Submitter(this.#services, this.#scope, context, options);
    let executor = this.#executors.get(place);
    if (!executor) {
      executor = new Submitter(this.#services, this.#scope, context, {});
      this.#executors.set(place, executor);
    }
    return executor;
  }

  /** Shares each `parallelFor` among these places. The result may be kept and used again. */
  grid(places: readonly GpuPlace[], options: GridOptions = {}): Grid {
    this.#checkOpen();
    return new PlaceGrid(this.#services, this.#scope, places, options) as Grid;
  }

  #checkOpen(): void {
    this.#services.admission.checkOpen();
    this.#scope?.checkOpen();
  }
}
