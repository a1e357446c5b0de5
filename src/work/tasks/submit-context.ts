// What the actions of `launch` and `run` have in common.
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import { messageOf, show } from '../../../places/describing.js';
import type { Core } from '../../core/core.js';
import type { Job } from '../../core/job.js';
import { RetryAfter } from '../../core/plan-result.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import type { ErrorScope } from '../../support/failure.js';

export type Body = (views: never, task: never) => unknown;

/** The parts of the core that tasks use. */
export type TaskParts = Pick<
  Core,
  | 'host'
  | 'lanes'
  | 'memory'
  | 'pending'
  | 'placeRuntimes'
  | 'planner'
  | 'residency'
  | 'sequencer'
  | 'stats'
  | 'tracer'
>;

/** Where a task was submitted, and with which options. */
export interface SubmitContext {
  readonly core: TaskParts;
  readonly name: string | undefined;
  readonly priority: number;
  /** Undefined at the host. */
  readonly tenant: Tenant | undefined;
  readonly counters: QueueCounters;
  readonly scope: ErrorScope | undefined;
  /** The scope's signal and the executor's own. */
  readonly signals: readonly AbortSignal[];
}

export interface GpuSubmitContext extends SubmitContext {
  readonly tenant: Tenant;
}

export function isAtGpu(context: SubmitContext): context is GpuSubmitContext {
  return context.tenant !== undefined;
}

export function describeTask(job: Job, name: string): string {
  return `Task #${job.number}${name ? ` (${show(name)})` : ''}`;
}

/** Delays a task that would write a host instance in place while a `get` has yet to read it. */
export function delayForGets(job: Job, context: SubmitContext): RetryAfter | undefined {
  return job.namesDataPlace || context.tenant === undefined ? findPendingGet(job, context) : undefined;
}

function findPendingGet({ accesses }: Job, { tenant }: SubmitContext): RetryAfter | undefined {
  for (const { data, writes, at } of accesses) {
    const isAtHost = at === undefined ? tenant === undefined : at.kind === 'host';
    if (!isAtHost || !writes) continue;
    const instance = data.coherence.instanceAt(DataPlace.host());
    const gets = instance?.isValid ? instance.block.pendingGets() : undefined;
    if (gets) return new RetryAfter(gets);
  }
  return undefined;
}

export function thrownByBody(cause: unknown): ExecPlaceError {
  return new ExecPlaceError('TASK_FAILED', messageOf(cause), { cause });
}
