// What users see of a task.
import type { GpuPlace } from '../../../places/place.js';
import type { ElementType } from '../../core/data/element-types.js';

/** A submitted task. It is not thenable, so that returning it from an async function does not wait for it. */
export interface Task<Result = void> {
  /** Settles when the task's work is over. Asking for it makes its failure yours to handle. */
  readonly done: Promise<Result>;
}

/** Data as a body at a GPU place sees it. The pointer is for work on the task's stream only. */
export interface DeviceView<Type extends ElementType = ElementType> {
  /** 0 for empty data. */
  readonly pointer: bigint;
  readonly dtype: Type;
  readonly shape: readonly number[];
  /** In elements. */
  readonly strides: readonly number[];
  readonly byteLength: number;
}

/** The second argument of a body at the host. */
export interface HostTaskContext {
  /** Aborts with the executor's or the scope's. A body that has started is never stopped, but can pass this on. */
  readonly signal: AbortSignal;
}

/** The second argument of a body at a GPU place. */
export interface GpuTaskContext {
  /** The `CUstream` on which the body enqueues its work. */
  readonly stream: bigint;
  readonly place: GpuPlace;
}

export interface ExecutorOptions {
  /** Names the tasks in errors. */
  name?: string | undefined;
  /** A higher one wins, for the tasks and for their copies. Defaults to 0. */
  priority?: number | undefined;
  /**
   * Lets work of a higher priority interrupt these tasks. They are sent to the GPU in short slices, and no
   * new slice starts while the device has such work. For GPU places only.
   */
  preemptible?: boolean | undefined;
  /** Cancels the tasks that have not started. They reject with `ABORTED`, and poison what they would have written. */
  signal?: AbortSignal | undefined;
}
