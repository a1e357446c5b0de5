import { ExecPlaceError } from '../../../native/errors.js';
import type { Core } from '../../core/core.js';
import type { LogicalData } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { awaiting } from '../../core/order/await-guard.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import { List } from '../../support/list.js';
import { Queue } from '../../support/queue.js';

export type ScopeParts = Pick<Core, 'failures' | 'sequencer'>;

/** A retired task with work on the GPU. The job itself is not kept: its accesses would keep dropped data alive. */
interface InFlight {
  readonly end: SyncPoint;
  readonly serial: number;
}

/** The tasks that were submitted between two waits. A wait costs only its own epoch, however many came before. */
class Epoch {
  /** Those that have no outcome yet. */
  unfinished = 0;
  onOutcomes: (() => void) | undefined;
  /** From the oldest that is not known to be over. */
  readonly inFlight = new Queue<InFlight>();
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
  readonly #unfinished = new List<Job>();
  #epoch = new Epoch();
  /** Resolves once the tasks of all earlier epochs are over. */
  #earlierEpochs: Promise<void> | undefined;

  constructor(core: ScopeParts, signal: AbortSignal | undefined, priority: number) {
    this.#core = core;
    this.signal = signal;
    this.priority = priority;
  }

  checkOpen(): void {
    if (!this.#isOpen) throw new ExecPlaceError('CLOSED', 'The scope is closed');
  }

  add(job: Job): void {
    const epoch = this.#epoch;
    epoch.unfinished++;
    const node = this.#unfinished.push(job);
    job.onOutcome(() => {
      this.#unfinished.remove(node);
      if (job.endsAt) epoch.inFlight.push({ end: job.endsAt, serial: job.serial });
      this.#dropCompleted(epoch);
      if (--epoch.unfinished === 0) epoch.onOutcomes?.();
    });
  }

  /** Waits for its tasks so far, and throws their unreported failures. With `closeData`, it closes the scope first. */
  wait(closeData?: (data: LogicalData) => void): Promise<void> {
    const { failures, sequencer } = this.#core;
    const { serial } = sequencer;
    if (this.#unfinished.first) sequencer.flush();
    const jobs = { [Symbol.iterator]: () => this.#unfinishedThrough(serial) };
    return awaiting({ what: "its scope's tasks", jobs }, async () => {
      if (closeData) {
        this.#isOpen = false;
        for (const data of this.data) closeData(data);
      }
      this.#earlierEpochs = this.#finish(this.#epoch, this.#earlierEpochs);
      this.#epoch = new Epoch();
      await this.#earlierEpochs;
      failures.report(this, serial);
    });
  }

  *#unfinishedThrough(serial: number): Generator<Job> {
    for (const job of this.#unfinished) if (job.serial <= serial) yield job;
  }

  async #finish(epoch: Epoch, earlier: Promise<void> | undefined): Promise<void> {
    if (epoch.unfinished > 0) {
      await new Promise<void>((resolve) => {
        epoch.onOutcomes = resolve;
      });
    }
    const ends = new SyncPointSet();
    for (const { end } of epoch.inFlight.toArray()) ends.add(end);
    await Promise.all(ends.toArray().map((end) => end.settlement()));
    this.#dropCompleted(epoch);
    await earlier;
  }

  /** A lane's failure belongs to the root scope. If it has hit one of this scope's tasks, this scope reports it too. */
  #dropCompleted({ inFlight }: Epoch): void {
    while (inFlight.first?.end.isSettled) {
      const { end, serial } = inFlight.shift() as InFlight;
      if (end.failure) this.#core.failures.recordDependent(end.failure, { scope: this, serial });
    }
  }
}
