// What an attempt to plan a job can come to, short of a failure.
import type { AllocationFailure } from '../device/memory/allocation-failure.js';
import type { Pool } from '../device/memory/pool.js';
import type { DataAccess } from './data/logical-data.js';

/** The job needs nothing more from JavaScript. Its commands, if it has any, are written. */
export interface Planned {
  readonly kind: 'planned';
  readonly result: unknown;
}

export const PLANNED: Planned = { kind: 'planned', result: undefined };

/** The job goes on in JavaScript, as a body does. */
export class Continuation {
  readonly kind = 'continuation';
  /** Gives the job's result. It rejects with the job's own error, or with the `Failure` of an input. */
  readonly result: Promise<unknown>;

  constructor(result: Promise<unknown>) {
    this.result = result;
  }
}

/** The job cannot be planned yet, as when its kernel is still loading. It is planned anew once the promise resolves. */
export class RetryAfter {
  readonly kind = 'retry';
  readonly until: Promise<unknown>;

  constructor(until: Promise<unknown>) {
    this.until = until;
  }
}

/** The job lacks memory. It is planned anew once room has been made. */
export class MemoryShortage {
  readonly kind = 'shortage';
  readonly pool: Pool;
  /** The job's error, if no room can be made. */
  readonly failure: AllocationFailure;
  /** All the bytes that the job lacks in this pool. */
  readonly bytes: number;
  /** The job's accesses, whose data is not evicted for it. */
  readonly accesses: readonly DataAccess[];

  constructor(pool: Pool, failure: AllocationFailure, bytes: number, accesses: readonly DataAccess[]) {
    this.pool = pool;
    this.failure = failure;
    this.bytes = bytes;
    this.accesses = accesses;
  }
}

/** The planner throws these from deep within a plan, and `tryToPlan` turns them back into results. */
export type Delay = RetryAfter | MemoryShortage;

export type PlanResult = Planned | Continuation | Delay;

export function isDelay(thrown: unknown): thrown is Delay {
  return thrown instanceof RetryAfter || thrown instanceof MemoryShortage;
}
