import { ExecPlaceError } from '../../../native/errors.js';
import type { Core } from '../../core/core.js';
import type { LogicalData } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { checkMayAwait } from '../../core/order/deadlock.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import { Queue } from '../../support/queue.js';

export type ScopeParts = Pick<Core, 'failures' | 'sequencer'>;

/** A retired task with work on the GPU. The job itself is not kept: its accesses would keep dropped data alive. */
interface InFlight {
  readonly end: SyncPoint;
  readonly serial: number;
}

/** The data and the tasks of one scope. The scheduler keeps no list of scopes, so one that is dropped is collected. */
export class ScopeState {
  readonly signal: AbortSignal | undefined;
  readonly priority: number;
  /** Its open data. */
  readonly data = new Set<LogicalData>();
  #isOpen = true;
  readonly #core: ScopeParts;
  /** Its tasks that have no outcome yet. */
  readonly #unfinished = new Set<Job>();
  /** From the oldest that is not known to be over. */
  readonly #inFlight = new Queue<InFlight>();

  constructor(core: ScopeParts, signal: AbortSignal | undefined, priority: number) {
    this.#core = core;
    this.signal = signal;
    this.priority = priority;
  }

  checkOpen(): void {
    if (!this.#isOpen) throw new ExecPlaceError('CLOSED', 'The scope is closed');
  }

  add(job: Job): void {
    this.#unfinished.add(job);
    job.onOutcome(() => {
      this.#unfinished.delete(job);
      this.#dropCompleted();
      if (job.endsAt) this.#inFlight.push({ end: job.endsAt, serial: job.serial });
    });
  }

  /** Waits for its tasks so far, and throws their unreported failures. With `closeData`, it closes the scope first. */
  async wait(closeData?: (data: LogicalData) => void): Promise<void> {
    const { failures, sequencer } = this.#core;
    const { serial } = sequencer;
    if (this.#unfinished.size > 0) sequencer.flush();
    checkMayAwait("its scope's tasks", [...this.#unfinished]);
    if (closeData) {
      this.#isOpen = false;
      for (const data of this.data) closeData(data);
    }

    await Promise.all(
      Array.from(this.#unfinished, (job) => new Promise<void>((resolve) => job.onOutcome(resolve))),
    );
    const earlier = this.#inFlight.toArray().filter((task) => task.serial <= serial);
    const ends = new SyncPointSet();
    for (const { end } of earlier) ends.add(end);
    await ends.completion();
    for (const task of earlier) this.#logLaneFailure(task);
    this.#dropCompleted();
    failures.report(this, serial);
  }

  #dropCompleted(): void {
    while (this.#inFlight.first?.end.isComplete) this.#logLaneFailure(this.#inFlight.shift() as InFlight);
  }

  /** A lane's failure belongs to the root scope. If it has hit one of this scope's tasks, this scope reports it too. */
  #logLaneFailure({ end: { failure }, serial }: InFlight): void {
    if (failure) this.#core.failures.recordDependent(failure, { scope: this, serial });
  }
}
