// The jobs that close data.
import type { Core } from '../../core/core.js';
import { instanceFor } from '../../core/data/accesses.js';
import { DataAccess, type ExternalMemory, type LogicalData } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import { forData } from '../../core/plan/transfers.js';
import { PLANNED, type PlanResult, RetryAfter } from '../../core/plan-result.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import { jobToWrite } from './bookkeeping.js';

export type CloseParts = Pick<Core, 'interop' | 'planner' | 'residency'>;

/** Frees data's memory. One such action serves all of a scheduler's closes, except those of adopted data. */
export class Close implements Action {
  readonly counters: QueueCounters;
  readonly onlyFrees = true;
  readonly #core: CloseParts;

  constructor(core: CloseParts) {
    this.counters = core.residency.pendingCloses;
    this.#core = core;
  }

  jobFor(data: LogicalData): Job {
    return jobToWrite(data.external ? new CloseAdopted(this.#core, data, data.external) : this, [data]);
  }

  plan({ declared }: Job): PlanResult {
    this.#core.residency.free((declared[0] as DataAccess).data);
    return PLANNED;
  }

  describe({ declared }: Job): string {
    return `The ${declared[0]}`;
  }
}

/** Before adopted data is freed, its contents are copied back to the other library's memory, unless they are poisoned. */
class CloseAdopted implements Action {
  readonly counters: QueueCounters;
  readonly #core: CloseParts;
  readonly #data: LogicalData;
  readonly #external: ExternalMemory;

  constructor(core: CloseParts, data: LogicalData, external: ExternalMemory) {
    this.counters = core.residency.pendingCloses;
    this.#core = core;
    this.#data = data;
    this.#external = external;
  }

  plan(job: Job): PlanResult {
    const { interop, planner, residency } = this.#core;
    const { block, place } = this.#external.instance;
    const gets = block.pendingGets();
    if (gets) return new RetryAfter(gets);

    const intact = job.accesses.filter(({ data }) => !data.coherence.findPoison());
    const reads = intact.map(({ data }) => new DataAccess(data, 'read', place));
    planner.acquire(reads, place, forData);
    // A wait for all work leaves loans out, so this job's end must cover the earlier ones.
    const users = new SyncPointSet();
    for (const access of job.accesses) access.coherence.collectNeeds(users, true, instanceFor(access, place));
    job.endsAt = interop.join(users);
    residency.free(this.#data);
    this.#external.onClosed();
    return PLANNED;
  }

  describe(): string {
    return `The close() of ${this.#data}`;
  }
}
