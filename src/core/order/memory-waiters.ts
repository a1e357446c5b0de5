// Jobs whose turn has come, and that found no memory.

import { Shortage } from '../../device/memory/allocation-failure.js';
import type { Pool } from '../../device/memory/pool.js';
import type { Memory } from '../../device/memory/pools.js';
import { Queue } from '../../support/queue.js';
import type { Job } from '../job.js';
import type { Evictor } from '../plan/evictor.js';
import { Postponement } from '../plan-result.js';
import { firstAwaitedByBodies, pinsOfWaitingBodies } from './deadlock.js';

/** What the sequencer does for them. */
interface Steps {
  /** Starts or fails the job, unless it lacks memory. */
  attempt(job: Job): Shortage | undefined;
  fail(job: Job, reason: unknown): void;
  /** Whether held jobs will move on by themselves, and let the closes behind them through. */
  hasJobsUnderWay(): boolean;
  moveOn(): void;
}

/** A line for each pool. While it has one, later jobs get none of its memory, so that a large job is not passed for ever. */
export class Starvation {
  readonly #lines = new Map<Pool, Line>();
  readonly #memory: Memory;
  readonly #evictor: Evictor;
  readonly #steps: Steps;

  constructor(memory: Memory, evictor: Evictor, steps: Steps) {
    this.#memory = memory;
    this.#evictor = evictor;
    this.#steps = steps;
  }

  get isEmpty(): boolean {
    return this.#lines.size === 0;
  }

  add(job: Job, { pool }: Shortage): void {
    const line = this.#lines.get(pool) ?? new Line(this.#memory, this.#evictor, this.#steps);
    line.jobs.push(job);
    this.#lines.set(pool, line);
    pool.hasLine = true;
  }

  /** Returns whether it got anywhere, and should be called again. */
  feed(): boolean {
    if (this.isEmpty) return false;
    let hasMoved = false;
    this.#memory.isMakingRoom = true;
    for (const [pool, line] of this.#lines) {
      hasMoved = line.feed() || hasMoved;
      pool.hasLine = line.jobs.size > 0;
      if (!pool.hasLine) this.#lines.delete(pool);
    }
    this.#memory.isMakingRoom = false;
    return hasMoved;
  }
}

/**
 * Makes room for its first job. A block of the right size is evicted within the attempt, which waits for nothing.
 * Failing that, the pool is trimmed, with ever more evicted first. Last, the job's own data goes too, and comes back
 * with no rounding. So what fits the limit does run, unless loans, recordings or other libraries hold the memory.
 */
class Line {
  readonly jobs = new Queue<Job>();
  readonly #memory: Memory;
  readonly #evictor: Evictor;
  readonly #steps: Steps;
  #isWaiting = false;
  // For the first job.
  #trims = 0;
  readonly #emptied = new Set<Pool>();

  constructor(memory: Memory, evictor: Evictor, steps: Steps) {
    this.#memory = memory;
    this.#evictor = evictor;
    this.#steps = steps;
  }

  /** Returns whether another job is first now. */
  feed(): boolean {
    const job = this.jobs.first;
    if (!job || this.#isWaiting) return false;
    // Asked first, since an attempt that fails leaves its own blocks in the cache, and those are no gain.
    const before = this.#trims > 0 ? this.#memory.trimmable() : undefined;
    const { evictions } = this.#evictor;
    for (const pool of this.#emptied) pool.isFrugal = true;
    const shortage = this.#steps.attempt(job);
    for (const pool of this.#emptied) pool.isFrugal = false;

    try {
      const unmet = shortage
        ? this.#makeRoom(shortage, this.#evictor.evictions === evictions ? before : undefined)
        : [];
      if (this.#isWaiting || (unmet.length > 0 && this.#keepsWaiting(job, unmet))) return false;
      if (this.jobs.first === job) this.jobs.shift();
    } catch (reason) {
      this.#steps.fail(job, reason);
      this.jobs.shift();
    }
    this.#trims = 0;
    this.#emptied.clear();
    return true;
  }

  /** Starts what will end in another `feed`. If nothing can help now, it gives the shortages, the last cause last. */
  #makeRoom(shortage: Shortage, trimmable: readonly Pool[] | undefined): Shortage[] {
    const { pool, headroom } = shortage;
    const canTrim = trimmable ? trimmable.includes(pool) : pool.canTrim || this.#memory.expectsReturns;
    const isEnough = () => pool.unusedBytes + headroom >= shortage.needed * 2 ** this.#trims;
    // How much a driver that has refused would give is unknown, so there a trim alone gets the first try.
    const mayDo = canTrim && (isEnough() || (shortage.isRefusal && this.#trims === 0));
    let hindrance: Shortage | Postponement | undefined;
    try {
      const helps = mayDo || this.#evictor.evictUntil(isEnough, pool, shortage.accesses) || canTrim;
      if (!helps && !this.#empty(pool)) return [shortage];
    } catch (reason) {
      if (!(reason instanceof Shortage || reason instanceof Postponement)) throw reason;
      if (!canTrim) hindrance = reason;
    }

    if (hindrance instanceof Shortage) return this.#makeRoomToSave(hindrance, shortage, trimmable);
    if (!hindrance) this.#trims++;
    this.#waitFor(hindrance?.until ?? this.#memory.trim([pool]));
    return [];
  }

  #makeRoomToSave(onHost: Shortage, shortage: Shortage, trimmable: readonly Pool[] | undefined): Shortage[] {
    onHost.message = `${shortage.message}. Nothing can be evicted, since ${onHost.message}`;
    return [shortage, ...this.#makeRoom(onHost, trimmable)];
  }

  #empty(pool: Pool): boolean {
    if (this.#emptied.has(pool)) return false;
    this.#emptied.add(pool);
    this.#evictor.evictUntil(() => false, pool, []);
    return true;
  }

  /**
   * Whether the job is to wait for bodies that hold memory. It throws if there are none. A body may itself be waiting
   * for a job in this line, and that job then goes first, and waits for no such body.
   */
  #keepsWaiting(job: Job, unmet: readonly Shortage[]): boolean {
    const awaited = firstAwaitedByBodies(this.jobs);
    const isHeldBriefly = ({ pool }: Shortage) =>
      pool.briefPins > (awaited === job ? pinsOfWaitingBodies(pool) : 0) ||
      this.#evictor.awaitsHostTask(pool);
    const mayBeFreed = awaited !== job && this.#memory.pendingCloses > 0 && this.#steps.hasJobsUnderWay();
    if (!mayBeFreed && !unmet.some(isHeldBriefly)) throw unmet.at(-1);
    if (awaited === undefined || awaited === job) return true;
    this.jobs.moveToFront(awaited);
    return false;
  }

  #waitFor(promise: Promise<unknown>): void {
    this.#isWaiting = true;
    promise.then(() => {
      this.#isWaiting = false;
      this.#steps.moveOn();
    });
  }
}
