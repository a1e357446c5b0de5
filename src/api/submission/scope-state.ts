import { ExecPlaceError } from '../../../native/errors.js';
import type { DataState } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { checkMayAwait } from '../../core/order/deadlock.js';
import type { Mark } from '../../device/streams/mark.js';
import { MarkSet } from '../../device/streams/sync-point-set.js';
import { Queue } from '../../support/queue.js';
import type { Runtime } from '../runtime.js';

/** Not the job itself, whose accesses would keep forgotten data from being collected. */
interface InFlight {
  readonly mark: Mark;
  readonly serial: number;
}

/** What belongs to one scope. The scheduler keeps no list of scopes, so one that is forgotten is collected. */
export class ScopeState {
  readonly signal: AbortSignal | undefined;
  readonly priority: number;
  /** That which is open. */
  readonly data = new Set<DataState>();
  #isOpen = true;
  readonly #runtime: Runtime;
  readonly #undecided = new Set<Job>();
  /** The decided tasks, from the oldest whose work on the GPU is not known to be over. */
  readonly #inFlight = new Queue<InFlight>();

  constructor(runtime: Runtime, signal: AbortSignal | undefined, priority: number) {
    this.#runtime = runtime;
    this.signal = signal;
    this.priority = priority;
  }

  checkOpen(): void {
    if (!this.#isOpen) throw new ExecPlaceError('CLOSED', 'The scope is closed');
  }

  add(job: Job): void {
    this.#undecided.add(job);
    job.whenDecided(() => {
      this.#undecided.delete(job);
      this.#retire();
      if (job.mark) this.#inFlight.push({ mark: job.mark, serial: job.serial });
    });
  }

  async wait(isClosing: boolean): Promise<void> {
    const { ledger, sequencer } = this.#runtime;
    const { serial } = sequencer;
    if (this.#undecided.size > 0) sequencer.closeWindow();
    checkMayAwait("its scope's tasks", [...this.#undecided]);
    if (isClosing) {
      this.#isOpen = false;
      for (const data of this.data) this.#runtime.closeData(data);
    }

    await Promise.all(
      Array.from(this.#undecided, (job) => new Promise<void>((resolve) => job.whenDecided(resolve))),
    );
    const earlier = this.#inFlight.toArray().filter((job) => job.serial <= serial);
    const marks = new MarkSet();
    for (const { mark } of earlier) marks.add(mark);
    await marks.completion();
    for (const job of earlier) this.#noteLaneFailure(job);
    this.#retire();
    ledger.failures.report(this, serial);
  }

  #retire(): void {
    while (this.#inFlight.first?.mark.isComplete) this.#noteLaneFailure(this.#inFlight.shift() as InFlight);
  }

  #noteLaneFailure({ mark: { failure }, serial }: InFlight): void {
    if (failure) this.#runtime.ledger.failures.note(failure, { account: this, serial });
  }
}
