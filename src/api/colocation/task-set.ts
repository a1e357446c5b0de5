import type { Job } from '../../core/job.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';

/** Tasks that are timed together. It asks for no `done`, which would keep their failures from `wait()`. */
export class TaskSet {
  readonly start = performance.now();
  /** Its jobs that have no outcome yet. */
  readonly unfinished = new Set<Job>();
  /** The program's calls. One `parallelFor` is a different number of jobs in different layouts. */
  tasks = 0;
  hasFailed = false;
  readonly #ends = new SyncPointSet();
  #onOutcomes: (() => void) | undefined;

  add(job: Job): void {
    this.unfinished.add(job);
    job.onOutcome(() => {
      this.unfinished.delete(job);
      this.#ends.add(job.endsAt);
      if (job.outcome?.failure) this.hasFailed = true;
      if (this.unfinished.size === 0) this.#onOutcomes?.();
    });
  }

  /** Call it once, after the last `add`. The callback comes before any of the program's code hears of the end. */
  whenComplete(callback: () => void): void {
    this.#onOutcomes = () => {
      const ends = this.#ends.toArray();
      let left = ends.length;
      if (left === 0) callback();
      for (const end of ends) end.timeline.whenComplete(end, () => --left === 0 && callback());
    };
    if (this.unfinished.size === 0) this.#onOutcomes();
  }
}
