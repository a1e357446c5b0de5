import { ExecPlaceError } from '../../native/errors.js';
import { DataPlace } from '../../places/data-place.js';
import { show } from '../../places/validation.js';
import type { DataAccess } from '../data/state.js';
import type { Site } from '../issue/station.js';
import { Job } from '../order/job.js';
import type { Runtime } from '../runtime.js';

export type Body = (views: never, task: never) => unknown;

/** Where, and under what name, a task was submitted. */
export interface Origin {
  readonly runtime: Runtime;
  readonly name: string | undefined;
  readonly priority: number;
  readonly site: Site | undefined;
}

/** A job from `launch` or `run`. */
export abstract class TaskJob<From extends Origin = Origin> extends Job {
  readonly origin: From;
  /** Counts the scheduler's tasks, from 1. */
  number = 0;

  constructor(origin: From, accesses: readonly DataAccess[]) {
    super(accesses, origin.site?.station ?? origin.runtime.hostTally);
    this.origin = origin;
  }

  /** The name of its kernel or body. */
  protected abstract get ownName(): string;

  /** A host copy is not written in place while a `get` has yet to read it. */
  override obstacle(): Promise<unknown> | undefined {
    const { accesses, origin } = this;
    for (let i = 0; i < accesses.length; i++) {
      const { data, writes, at } = accesses[i] as DataAccess;
      if (!writes || (at === undefined ? origin.site !== undefined : at.kind !== 'host')) continue;
      const copy = data.copies[DataPlace.host().index];
      if (copy?.isValid && copy.block.borrowers > 0)
        return origin.runtime.ledger.until(() => copy.block.borrowers === 0);
    }
    return undefined;
  }

  override toString(): string {
    const name = this.origin.name ?? this.ownName;
    return `task #${this.number}${name ? ` (${show(name)})` : ''}`;
  }
}

export function thrownByBody(cause: unknown): ExecPlaceError {
  return new ExecPlaceError(
    'TASK_FAILED',
    cause instanceof Error ? cause.message : `it threw ${show(cause)}`,
    { cause },
  );
}
