import type { LaneClient } from '../../device/streams/lane-client.js';
import { LOWEST_RANK } from '../../device/streams/precedence.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { Job } from '../job.js';
import { predecessorsOf } from './dependencies.js';

/**
 * Priority inheritance for the jobs that wait in JavaScript. For a wait on a stream, the timeline sees to it.
 *
 * Some waits are for nothing in particular: any work may free the memory that a job lacks, or the room at a place. So while
 * such a job is delayed, all of the scheduler's preemptible work has its rank.
 */
export class Inheritance {
  readonly #lanes: LaneClient;
  /** The GPU tasks that have another job's rank. They may be queued behind work of their own rank, which is held. */
  readonly #heirs = new WeakSet<Job>();
  /** The delayed jobs that lack memory or are heirs. */
  readonly #starved = new Set<Job>();

  constructor(lanes: LaneClient) {
    this.#lanes = lanes;
  }

  /** Gives a pending job's rank to the jobs that block it, and expedites the work on the GPU that any of them waits for. */
  passOn(pending: Job, lacksMemory: boolean): void {
    if (!this.#lanes.hasPreemptible || pending.rank <= LOWEST_RANK) return;
    if (lacksMemory) this.#starved.add(pending);
    const { rank } = pending;
    const awaited = new SyncPointSet();
    const jobs = [pending];
    for (const job of jobs) {
      if (job.state === 'delayed' && this.#heirs.has(job)) this.#starved.add(job);
      collectAwaited(job, awaited);
      for (const predecessor of predecessorsOf(job)) {
        if (predecessor.rank >= rank) continue;
        predecessor.rank = rank;
        if (predecessor.action.counters?.places) this.#heirs.add(predecessor);
        jobs.push(predecessor);
      }
    }
    for (const point of awaited.toArray()) this.#lanes.expedite(point, rank);
  }

  /** Call this after planning, which may have delayed some jobs and ended the delays of others. */
  review(): void {
    if (this.#starved.size === 0) return;
    let rank = LOWEST_RANK;
    for (const job of this.#starved) {
      if (job.state === 'delayed') rank = Math.max(rank, job.rank);
      else this.#starved.delete(job);
    }
    this.#lanes.setLeastRank(rank);
  }
}

function collectAwaited({ endsAt, accesses }: Job, awaited: SyncPointSet): void {
  awaited.add(endsAt);
  for (const { coherence, writes } of accesses) {
    coherence.collectNeeds(awaited, writes, undefined);
    for (const copy of coherence.instances) {
      if (copy?.isValid) awaited.add(coherence.readinessOf(copy));
      else if (copy) awaited.addAll(copy.block.fence);
    }
  }
}
