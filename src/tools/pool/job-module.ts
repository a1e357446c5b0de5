// What users see of a job module.
import type { GpuPlace } from '../../../places/place.js';
import type { ItemCallback } from '../../api/pipeline/pipeline.js';
import type { Scheduler } from '../../api/scheduler.js';

/** What a job module's default export is called with. */
export interface JobContext {
  /** The process's own scheduler. */
  readonly scheduler: Scheduler;
  /** The process's device. */
  readonly place: GpuPlace;
}

/**
 * A job module's default export. It is called once in each process, and returns the function that handles
 * each item, which works as the callback of `scheduler.pipeline` does.
 */
export type JobModule<Item = unknown> = (
  context: JobContext,
) => ItemCallback<Item, unknown> | PromiseLike<ItemCallback<Item, unknown>>;
