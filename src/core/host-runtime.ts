import PQueue from 'p-queue';
import type { OwnedResource } from '../device/streams/place-runtime.js';
import type { QueueCounters } from '../device/streams/queue-counters.js';
import { HostCopies } from './host-copies.js';

/** What one scheduler has at the host place. It is the counterpart of a GPU's `PlaceRuntime`. */
export class HostRuntime implements QueueCounters {
  unfinished = 0;
  cancelled = 0;
  credits = 0;
  /** Runs the host tasks whose inputs are there, by priority. */
  readonly tasks: PQueue;
  readonly copies = new HostCopies();
  readonly resources = new Set<OwnedResource>();

  constructor(concurrency: number) {
    this.tasks = new PQueue({ concurrency });
  }

  async close(): Promise<void> {
    await Promise.all([...this.resources].map((resource) => resource.close()));
  }
}
