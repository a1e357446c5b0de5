import type { StreamTimeline } from '../device/streams/timeline.js';
import type { LogicalData } from './data/logical-data.js';
import type { Split } from './data/tiling.js';
import type { Job } from './job.js';

export type Move = 'fill' | 'upload' | 'download' | 'copy';

/**
 * Is told of a scheduler's work while a trace runs. Of two jobs that conflict, it is told of the earlier one first.
 * Where it is given a timeline, the work is that timeline's latest operation.
 */
export interface Tracer {
  planned(
    kind: 'kernel' | 'copy' | 'JavaScript body' | 'native body' | 'graph',
    job: Job,
    name: string,
    timeline: StreamTimeline,
  ): void;
  moved(move: Move, data: LogicalData, bytes: number, timeline: StreamTimeline): void;
  /** A `set` has given the data a new block, so later tasks do not depend on earlier ones. */
  replaced(data: LogicalData): void;
  split(split: Split): void;
  /** Each of these two makes the call, and returns its result. */
  callGpuBody<Result>(job: Job, name: string, call: () => Result): Result;
  runOnHost(job: Job, name: string, run: () => Promise<unknown>): Promise<unknown>;
}
