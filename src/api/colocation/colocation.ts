// What users see of a place that urgent and bulk work share.
import type { GpuPlace } from '../../../places/place.js';
import type { Executor } from '../executors/executor.js';

export interface ColocateOptions {
  /** The target: 99% of the urgent requests end within this many milliseconds of their submission. */
  p99Ms: number;
}

/** One way to share a place. The urgent work always has the higher priority. */
export interface Layout {
  /**
   * With `'priority'`, both kinds of work use the whole place. With `'preemption'` they do too, and the bulk
   * work is held while a request runs. With `'split'`, the bulk work has only some of the SMs.
   */
  readonly kind: 'preemption' | 'priority' | 'split';
  /** Where the urgent tasks run. */
  readonly urgent: GpuPlace;
  /** Where the bulk tasks run. */
  readonly bulk: GpuPlace;
}

/**
 * A place that urgent requests and bulk work share. It changes its layout as the load changes, to meet a
 * latency target with the most bulk throughput. `scheduler.colocate` makes one.
 */
export interface Colocation extends AsyncDisposable {
  /**
   * Submits the urgent requests. The tasks that one scope submits here with no `await` between them are timed
   * as one request.
   */
  readonly urgent: Executor<GpuPlace>;
  /** Submits the bulk work, which gets the GPU time that the requests leave. */
  readonly bulk: Executor<GpuPlace>;
  /**
   * The layout that new tasks go to, as of this read. `meetsTarget` is false while no layout is expected to
   * meet the target.
   */
  readonly layout: Layout & { readonly meetsTarget: boolean };
  /** Every layout that the colocation can choose. */
  readonly layouts: readonly Layout[];

  /** Refuses new tasks, waits for the submitted ones and closes its partitions. Data survives. */
  close(): Promise<void>;
}
