import { addon } from '../../../native/binding.js';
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

/** Counts the pending jobs, which could not retire at once, for those who wait for more than one task. */
export class PendingJobs {
  /** Those of this thread that have jobs. */
  static readonly #busy = new Set<PendingJobs>();

  readonly jobs = new Set<Job>();
  count = 0;
  #keepsProcessAlive = false;
  readonly #countsByCode = new Map<object | undefined, number>();
  #epoch = newEpoch();
  /** Resolves once all earlier epochs have retired, with the ends of their work. */
  #earlierEpochs: Promise<SyncPointSet> | undefined;

  /** Each other scheduler with pending jobs keeps the process alive until it has none. This one no longer does. */
  static keepProcessAliveExceptFor(abandoned: PendingJobs): void {
    abandoned.#leaveBusy();
    for (const other of PendingJobs.#busy) {
      if (!other.#keepsProcessAlive) addon.keepAlive(true);
      other.#keepsProcessAlive = true;
    }
  }

  #leaveBusy(): void {
    PendingJobs.#busy.delete(this);
    if (this.#keepsProcessAlive) addon.keepAlive(false);
    this.#keepsProcessAlive = false;
  }

  /** Returns the job's epoch, for `remove`. An open-ended job gets an epoch of its own, which nothing waits for. */
  add(job: Job): Epoch {
    const { action } = job;
    if (this.count === 0) PendingJobs.#busy.add(this);
    this.jobs.add(job);
    this.#count(action.code, 1);
    const epoch = action.isOpenEnded ? newEpoch() : this.#epoch;
    epoch.pending++;
    return epoch;
  }

  remove(job: Job, epoch: Epoch): void {
    this.jobs.delete(job);
    this.#count(job.action.code, -1);
    if (this.count === 0) this.#leaveBusy();
    epoch.ends.add(job.endsAt);
    if (--epoch.pending === 0) epoch.onRetired?.();
  }

  #count(code: object | undefined, change: number): void {
    this.count += change;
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
