import type { Track } from '../device/streams/timeline.js';
import type { DataState } from './data/logical-data.js';
import type { Cut } from './data/tiling.js';
import type { Job } from './job.js';

export type Move = 'fill' | 'upload' | 'download' | 'copy';

/**
 * Hears of a scheduler's work while a trace runs. Of two jobs that conflict, it hears of the earlier one first. Where
 * it is given a track, the work is the operation that was just numbered there.
 */
export interface Tracer {
  planned(
    kind: 'kernel' | 'JavaScript body' | 'native body' | 'graph',
    job: Job,
    name: string,
    track: Track,
  ): void;
  moved(move: Move, data: DataState, bytes: number, track: Track): void;
  /** A `set` has given the data new blocks, so later tasks do not follow earlier ones. */
  replaced(data: DataState): void;
  cut(cut: Cut): void;
  /** Each of these makes the call, and returns its result. */
  callGpuBody<Result>(job: Job, name: string, call: () => Result): Result;
  runOnHost(job: Job, name: string, run: () => Promise<unknown>): Promise<unknown>;
}
