// What users see of a place that urgent and bulk work share.
import type { GpuPlace } from '../../../places/place.js';
import type { Executor } from '../executors/executor.js';

export interface ColocateOptions {
  /** The target: 99% of the urgent requests end within this many milliseconds of their submission. */
  p99Ms: number;
}

/** One way to share a place. The urgent work always has the higher priority. */
export interface Layout {
  /** With `'preemption'` and `'priority'`, both have the whole place. With `'split'`, the bulk work has a part of it. */
  readonly kind: 'preemption' | 'priority' | 'split';
  readonly urgent: GpuPlace;
  readonly bulk: GpuPlace;
}

/** Moves between layouts as the load changes, to meet a latency target with the most bulk throughput. */
export interface Colocation extends AsyncDisposable {
  /** For the requests. Its tasks that one scope submits with no `await` between them are timed as one request. */
  readonly urgent: Executor<GpuPlace>;
  /** For the work that takes what the requests leave. */
  readonly bulk: Executor<GpuPlace>;
  /** A snapshot of where new tasks go. `meetsTarget` is false while no layout is expected to meet the target. */
  readonly layout: Layout & { readonly meetsTarget: boolean };
  /** All that it chooses among. */
  readonly layouts: readonly Layout[];

  /** Refuses new tasks, waits for the submitted ones and closes its partitions. Data survives. */
  close(): Promise<void>;
}
