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

/** What `stats({ detailed: true })` gives. */
export interface DetailedStats extends Stats {
  /** One for each place and priority that has had an executor. Every task counts in exactly one. */
  places: PlaceStats[];
  /** One for each device whose memory the scheduler uses. */
  devices: DeviceStats[];
}

export interface PlaceStats {
  /** The place's name, if it has one, and what it is. */
  place: string;
  /** The level that the tasks' priority counts as. */
  priority: number;
  /** The tasks that are submitted and not finished, running ones included. */
  waiting: number;
  done: number;
  /** Aborted and skipped tasks included. */
  failed: number;
  /** How long ago the oldest waiting task was submitted, or 0 if there is none. */
  oldestMs: number;
  /** An estimate of the time that the tasks took on their streams, since detailed figures were first asked for. */
  gpuMs: number;
}

export interface DeviceStats {
  device: number;
  /** Held from the driver, cached blocks included. */
  heldBytes: number;
  /** The part of that which holds data. */
  liveBytes: number;
  /** `memoryLimit`, or the device's memory if that is less. */
  limitBytes: number;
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
