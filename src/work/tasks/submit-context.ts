// What the actions of `launch` and `run` have in common.
import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import { messageOf, show } from '../../../places/describing.js';
import type { Runtime } from '../../api/runtime.js';
import type { Job, Tally } from '../../core/job.js';
import type { Site } from '../../device/streams/place-runtime.js';
import type { Account } from '../../support/failure.js';

export type Body = (views: never, task: never) => unknown;

/** Where, and under what name, a task was submitted. */
export interface Origin {
  readonly runtime: Runtime;
  readonly name: string | undefined;
  readonly priority: number;
  readonly site: Site | undefined;
  readonly tally: Tally;
  readonly scope: Account | undefined;
  /** The scope's and the executor's own. */
  readonly signals: readonly AbortSignal[];
}

export function describeTask(job: Job, name: string): string {
  return `Task #${job.number}${name ? ` (${show(name)})` : ''}`;
}

/** A host copy is not written in place while a `get` has yet to read it. */
export function pendingGets(job: Job, origin: Origin): Promise<unknown> | undefined {
  return job.namesDataPlace || origin.site === undefined ? firstPendingGet(job, origin) : undefined;
}

function firstPendingGet({ accesses }: Job, origin: Origin): Promise<unknown> | undefined {
  for (const { data, writes, at } of accesses) {
    const isAtHost = at === undefined ? origin.site === undefined : at.kind === 'host';
    if (!isAtHost || !writes) continue;
    const copy = data.copies[DataPlace.host().index];
    if (copy?.isValid && copy.block.borrowers > 0) return copy.block.pendingReads();
  }
  return undefined;
}

export function thrownByBody(cause: unknown): ExecPlaceError {
  return new ExecPlaceError('TASK_FAILED', messageOf(cause), { cause });
}
