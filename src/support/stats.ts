/** Counts since the scheduler was made. Copies, events and waits count once they are planned. */
export interface Stats {
  /** Calls of `launch`, `run` and `copy`, and the launches of `parallelFor`. Recorded ones count at each launch of their graph. */
  tasks: number;
  /**
   * The tasks that ran as part of a CUDA graph: by automatic replay, in a recording, or as a captured body.
   */
  replayedTasks: number;
  /** The launches of `parallelFor` that were fused into one kernel with others. */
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

/** The tasks of one priority at one place. */
export interface PlaceStats {
  /**
   * The place's description, after its name if it has one: `urgent (the green context of 16 SMs on device
   * 0)`.
   */
  place: string;
  /** The tasks' priority, limited to the range that the place has. */
  priority: number;
  /** The tasks that are submitted and not finished, running ones included. */
  waiting: number;
  /** The tasks that succeeded. */
  done: number;
  /** The tasks that failed, were aborted, or were skipped because an input had failed. */
  failed: number;
  /** How long ago the oldest waiting task was submitted, or 0 if there is none. */
  oldestMs: number;
  /**
   * An estimate of the time that the tasks ran on their streams, since the first `stats({ detailed: true })`.
   */
  gpuMs: number;
}

/** The scheduler's memory on one device. */
export interface DeviceStats {
  device: number;
  /**
   * The memory that the scheduler has allocated on the device, with the free blocks that it keeps for reuse.
   */
  heldBytes: number;
  /** The part of `heldBytes` that holds data. */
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
