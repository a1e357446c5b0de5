/** Counts since the scheduler was made. Copies, events and waits count once they are planned. */
export interface Stats {
  /** Calls of `launch`, `run` and `copy`, and the launches of `parallelFor`. Recorded ones count at each launch of their graph. */
  tasks: number;
  /** Those that went out in a graph, found or recorded. */
  replayedTasks: number;
  /** The launches of `parallelFor` that shared a kernel with others. */
  fusedTasks: number;
  /** Copies between data places, and their bytes. */
  copies: number;
  bytesCopied: number;
  eventsRecorded: number;
  streamWaits: number;
  /** Device and managed memory held from the driver, cached blocks included. */
  deviceBytes: number;
  peakDeviceBytes: number;
  /** The same for host memory. */
  hostBytes: number;
  /** The copies that were taken off a device to make room. */
  evictions: number;
  /** How often a preemptible stream was held for work of a higher priority. */
  preemptions: number;
}

export function emptyStats(): Stats {
  return {
    tasks: 0,
    replayedTasks: 0,
    fusedTasks: 0,
    copies: 0,
    bytesCopied: 0,
    eventsRecorded: 0,
    streamWaits: 0,
    deviceBytes: 0,
    peakDeviceBytes: 0,
    hostBytes: 0,
    evictions: 0,
    preemptions: 0,
  };
}
