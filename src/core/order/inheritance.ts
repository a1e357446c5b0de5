// Priority inheritance for the jobs that wait in JavaScript. For a wait on a stream, the timeline sees to it.
import type { LaneClient } from '../../device/streams/lane-client.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { Job } from '../job.js';
import { predecessorsOf } from './dependencies.js';

/** Gives a pending job's rank to the jobs that block it, and expedites the work on the GPU that any of them waits for. */
export function passOnRank(pending: Job, lanes: LaneClient): void {
  const { rank } = pending;
  const awaited = new SyncPointSet();
  const jobs = [pending];
  for (const job of jobs) {
    awaited.add(job.endsAt);
    for (const { coherence, writes } of job.accesses) {
      coherence.collectNeeds(awaited, writes, undefined);
      for (const copy of coherence.instances) if (copy?.isValid) awaited.add(coherence.readinessOf(copy));
    }
    for (const predecessor of predecessorsOf(job)) {
      if (predecessor.rank >= rank) continue;
      predecessor.rank = rank;
      jobs.push(predecessor);
    }
  }
  for (const point of awaited.toArray()) lanes.expedite(point, rank);
}
