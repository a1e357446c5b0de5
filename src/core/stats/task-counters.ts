// Counts tasks from their submission to the end of their work. Every task passes here, so those of one window share a
// reading of the clock, and one watcher of their timelines.
import type { SyncPoint } from '../../device/streams/timeline.js';
import type { Watcher } from '../../device/streams/watchers.js';
import type { PlaceStats } from '../../support/stats.js';

/** The figures of one place and priority. */
export class TaskCounters {
  done = 0;
  failed = 0;
  gpuMs = 0;
  #latest = new AgeBucket(this);
  #latestWindow = -1;
  /** The other buckets that have tasks. */
  readonly #earlier = new Set<AgeBucket>();

  /** Counts tasks that are being submitted into the sequencer's window of that number. */
  add(tasks: number, window: number): AgeBucket {
    if (window !== this.#latestWindow) this.#startBucket(window);
    const bucket = this.#latest;
    bucket.waiting += tasks;
    return bucket;
  }

  #startBucket(window: number): void {
    if (this.#latest.waiting > 0) {
      this.#earlier.add(this.#latest);
      this.#latest = new AgeBucket(this);
    }
    this.#latest.since = performance.now();
    this.#latestWindow = window;
  }

  /** Takes over a task that has no outcome yet, and gives its new bucket. The task keeps its age. */
  takeFrom(previous: AgeBucket): AgeBucket {
    const bucket = new AgeBucket(this);
    bucket.since = previous.since;
    bucket.waiting = 1;
    this.#earlier.add(bucket);
    previous.counters.#remove(previous, 1);
    return bucket;
  }

  finish(bucket: AgeBucket, tasks: number, hasFailed: boolean): void {
    if (hasFailed) this.failed += tasks;
    else this.done += tasks;
    this.#remove(bucket, tasks);
  }

  #remove(bucket: AgeBucket, tasks: number): void {
    bucket.waiting -= tasks;
    if (bucket.waiting === 0 && bucket !== this.#latest) this.#earlier.delete(bucket);
  }

  get isIdle(): boolean {
    return this.#latest.waiting === 0 && this.#earlier.size === 0;
  }

  read(now: number): Omit<PlaceStats, 'place' | 'priority'> {
    let [waiting, oldestMs] = [0, 0];
    for (const bucket of [this.#latest, ...this.#earlier]) {
      waiting += bucket.waiting;
      if (bucket.waiting > 0) oldestMs = Math.max(oldestMs, now - bucket.since);
    }
    return { waiting, done: this.done, failed: this.failed, oldestMs, gpuMs: this.gpuMs };
  }
}

/** The waiting tasks of one place and priority that count as submitted at the same time. */
export class AgeBucket implements Watcher {
  readonly counters: TaskCounters;
  since = 0;
  waiting = 0;

  constructor(counters: TaskCounters) {
    this.counters = counters;
  }

  /** Some of its tasks have their outcome in JavaScript. Unless they have failed, they wait on until `end`. */
  noteOutcome(tasks: number, end: SyncPoint | undefined, hasFailed: boolean): void {
    if (hasFailed || end === undefined) this.onSettled(tasks, hasFailed);
    else end.timeline.watch(end, this, tasks);
  }

  onSettled(tasks: number, hasFailed: boolean): void {
    this.counters.finish(this, tasks, hasFailed);
  }
}
