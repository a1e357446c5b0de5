import type { ContextPlace } from '../../../places/context-place.js';

/** Counts the jobs of one place that JavaScript is not done with, for backpressure and `queueLimit`. */
export interface QueueCounters {
  /** The GPU places whose close waits for these jobs. Undefined for jobs that run at none. */
  readonly places?: readonly ContextPlace[];
  /** The jobs that are submitted and have no outcome yet. */
  unfinished: number;
  /** The jobs that were cancelled and have not yet retired. They still take memory. */
  cancelled: number;
  /** How many more tasks can be submitted before the queue's length has to be counted again. */
  credits: number;
  /** Called for the first job at a GPU place in each turn of the event loop. */
  wake?(): void;
}

/** Counters for jobs that do not run at a GPU place. */
export function newCounters(): QueueCounters {
  return { unfinished: 0, cancelled: 0, credits: 0 };
}
