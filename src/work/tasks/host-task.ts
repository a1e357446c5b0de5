import type { Handle } from '../../../native/binding.js';
import { DataPlace } from '../../../places/data-place.js';
import { instanceFor, watchInputs } from '../../core/data/accesses.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import { Continuation, type PlanResult, type RetryAfter } from '../../core/plan-result.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import type { ErrorScope } from '../../support/failure.js';
import { endOfLongTurn } from '../../support/turn.js';
import { delayForGets, describeTask, type SubmitContext } from './submit-context.js';

const host = DataPlace.host();

/** A task at the host place. It waits for its inputs to arrive and for a slot in the host's queue, and then executes. */
export abstract class HostTask implements Action {
  readonly counters: QueueCounters;
  readonly scope: ErrorScope | undefined;
  protected readonly context: SubmitContext;
  readonly #name: string;

  constructor(context: SubmitContext, ownName: string, givenName = context.name) {
    this.counters = context.counters;
    this.scope = context.scope;
    this.context = context;
    this.#name = givenName ?? ownName;
  }

  protected abstract execute(job: Job): Promise<unknown>;

  precondition(job: Job): RetryAfter | undefined {
    return delayForGets(job, this.context);
  }

  plan(job: Job): PlanResult {
    const { context } = this;
    const { planner, residency } = context.core;
    const needs = planner.acquire(job.accesses, host, context).completion();
    return new Continuation(
      this.#runAfter(job, needs).finally(residency.retain(job.accesses, host, 'brief')),
    );
  }

  async #runAfter(job: Job, needs: Promise<unknown>): Promise<unknown> {
    const { core, priority } = this.context;
    const { accesses } = job;
    const findFailure = watchInputs(accesses, host);
    await needs;
    const failure = findFailure();
    if (failure) throw failure;

    const start = async () => {
      await endOfLongTurn();
      if (job.cancellation) throw job.cancellation;
      job.start();
      for (const access of accesses) {
        if (access.writes) access.coherence.commitUnorderedWrite(instanceFor(access, host));
      }
      // The outputs' other instances are now stale, and so can be evicted for a job that lacks memory.
      core.sequencer.retryMemoryWaiters();
      const { tracer } = core;
      return tracer ? tracer.runOnHost(job, this.#name, () => this.execute(job)) : this.execute(job);
    };
    return core.host.tasks.add(start, { priority });
  }

  describe(job: Job): string {
    return describeTask(job, this.#name);
  }
}

/** The slabs of a host task's data. A native thread holds them while it runs, in case this Worker is terminated. */
export function slabsOf(accesses: readonly DataAccess[]): Handle<'slab'>[] {
  return accesses.flatMap((access) => instanceFor(access, host)?.block.slab.info.handle ?? []);
}
