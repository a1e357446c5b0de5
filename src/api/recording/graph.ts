// What users see of a recording.
import type { DirectedGraph } from 'graphology';
import type { GpuPlace } from '../../../places/place.js';
import type { Tile } from '../../core/data/data.js';
import type { Task } from '../../work/tasks/task.js';

/** Makes each launch a loop on the device: of that many rounds, or for as long as one element of data is not zero. */
export type RepeatOptions = { times: number } | { while: Tile; atMost: number };

export type RecordedNode = {
  kind: 'kernel' | 'body' | 'copy';
  /** The executor's name, or else the kernel's or the body's. A copy that is no task names its data. */
  name: string;
  place: GpuPlace;
};

/** Recorded tasks, as one CUDA graph. */
export interface RecordedGraph extends AsyncDisposable {
  /** Submits all its tasks as one, which is ordered against other tasks by their data. */
  launch(): Task;

  /** A new graph with a node for each task and copy, keyed from '0' in program order, and no implied edges. */
  toGraphology(): DirectedGraph<RecordedNode>;

  /** Refuses new launches, waits for the submitted ones, and frees what the graph owns. */
  close(): Promise<void>;
}
