import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { Epoch, Job } from '../job.js';

const newEpoch = (): Epoch => ({ pending: 0, ends: new SyncPointSet() });

async function withEarlier(
  ends: SyncPointSet,
  earlier: Promise<SyncPointSet> | undefined,
): Promise<SyncPointSet> {
  if (earlier) ends.addAll(await earlier);
  return ends;
}

/** The pending jobs, which could not retire at once, for those who wait for more than one task. */
export class PendingJobs {
  readonly jobs = new Set<Job>();
  readonly #countsByCode = new Map<object | undefined, number>();
  #epoch = newEpoch();
  /** Resolves once all earlier epochs have retired, with the ends of their work. */
  #earlierEpochs: Promise<SyncPointSet> | undefined;

  get count(): number {
    return this.jobs.size;
  }

  /** Returns the job's epoch, for `remove`. An open-ended job gets an epoch of its own, which nothing waits for. */
  add(job: Job): Epoch {
    const { action } = job;
    this.jobs.add(job);
    this.#count(action.code, 1);
    const epoch = action.isOpenEnded ? newEpoch() : this.#epoch;
    epoch.pending++;
    return epoch;
  }

  remove(job: Job, epoch: Epoch): void {
    this.jobs.delete(job);
    this.#count(job.action.code, -1);
    epoch.ends.add(job.endsAt);
    if (--epoch.pending === 0) epoch.onRetired?.();
  }

  #count(code: object | undefined, change: number): void {
    const count = (this.#countsByCode.get(code) ?? 0) + change;
    if (count > 0) this.#countsByCode.set(code, count);
    else this.#countsByCode.delete(code);
  }

  /** Whether any of them launches this kernel or graph. */
  usesCode(code: object): boolean {
    return this.#countsByCode.has(code);
  }

  /** Resolves once the jobs that are pending now have retired. It gives `points`, with the ends of their work added. */
  async whenRetired(points: SyncPointSet): Promise<SyncPointSet> {
    const epoch = this.#epoch;
    if (epoch.pending > 0) {
      this.#epoch = newEpoch();
      const earlier = this.#earlierEpochs;
      this.#earlierEpochs = new Promise((resolve) => {
        epoch.onRetired = () => resolve(withEarlier(epoch.ends, earlier));
      });
    }
    if (this.#earlierEpochs) points.addAll(await this.#earlierEpochs);
    return points;
  }
}
