// What users see of submitting tasks.
import type { ExecPlace } from '../../../places/exec-place.js';
import type { GpuPlace, HostPlace } from '../../../places/place.js';
import type { Access, Tile, VariableAccess } from '../../core/data/data.js';
import type { ArrayOf, ElementType } from '../../core/data/element-types.js';
import type { LaunchGeometry } from '../../work/kernels/geometry.js';
import type { Kernel } from '../../work/kernels/kernel.js';
import type { ArgumentsOf, Param } from '../../work/kernels/params.js';
import type { ExternalBody } from '../../work/tasks/external-body.js';
import type { DeviceView, GpuTaskContext, HostTaskContext, Task } from '../../work/tasks/task.js';
import type { LoopArguments, LoopOptions, LoopShape } from '../parallel/parallel-for.js';

type ViewOf<Place, Type> = Type extends ElementType
  ? Place extends HostPlace
    ? ArrayOf[Type]
    : DeviceView<Type>
  : undefined;

type ViewsOf<Place, Accesses extends readonly Access[]> = {
  -readonly [Index in keyof Accesses]: ViewOf<Place, Accesses[Index]['dtype']>;
};

type ContextOf<Place> = Place extends HostPlace ? HostTaskContext : GpuTaskContext;

/** At a GPU place a body's result must not be a promise. */
type ReturnOf<Place, Result> = [Place] extends [GpuPlace]
  ? Result & (Result extends PromiseLike<unknown> ? never : unknown)
  : Result;

/** Submits tasks to one place, or to a choice of GPU places. */
export interface Executor<Place extends ExecPlace = ExecPlace> {
  /** Launches a kernel. Accesses to tokens, and to the variables of its module, may follow its arguments. */
  launch<const Params extends readonly Param[]>(
    kernel: Kernel<Params>,
    geometry: LaunchGeometry,
    ...args: [...ArgumentsOf<Params>, ...(Access<undefined> | VariableAccess)[]]
  ): Task;

  /**
   * Runs `body`, which is CUDA C++, once for each index of the shape and in any order. An access is an array there, with
   * `x[i]` and `x(i, j)`. It is compiled when first met, and an error in it fails the task.
   */
  parallelFor(shape: LoopShape, args: LoopArguments, body: string, options?: LoopOptions): Task;

  /** Copies between data or views with the same `dtype` and number of elements, which must not overlap. */
  copy<Type extends ElementType>(from: Tile<Type>, to: Tile<NoInfer<Type>>): Task;

  /**
   * Calls `body` later, in its turn, with a view for each access. At the host it may be async. At a GPU place
   * it is synchronous, runs with the place active, and enqueues work on `task.stream`.
   */
  run<const Accesses extends readonly Access[], Result>(
    accesses: Accesses,
    body: (views: ViewsOf<Place, Accesses>, task: ContextOf<Place>) => ReturnOf<Place, Result>,
  ): Task<Awaited<Result>>;

  /** The same for a body from `execplace/c` or `execplace/python`, which runs on another thread. */
  run<Result>(accesses: readonly Access[], body: ExternalBody<Result>): Task<Result>;

  /**
   * Captures the CUDA graph of a Python body that has `capture: true`, so that its first task is as fast as
   * later ones. Pass accesses like those of the tasks to come. Their data is neither read nor written: the
   * function is called on zeros.
   */
  warmUp(accesses: readonly Access[], body: ExternalBody): Promise<void>;
}
