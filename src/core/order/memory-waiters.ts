// The jobs that are ready and have found no memory, and the steps that make room for them.
import type { Pool } from '../../device/memory/pool.js';
import type { MemoryPools } from '../../device/memory/pools.js';
import { Queue } from '../../support/queue.js';
import type { Job } from '../job.js';
import type { Evictor } from '../plan/evictor.js';
import type { AllocationTerms } from '../plan/planner.js';
import type { Residency } from '../plan/residency.js';
import { MemoryShortage, RetryAfter } from '../plan-result.js';
import { firstAwaitedByBodies, retainsOfWaitingBodies } from './deadlock.js';

interface MemoryParts {
  readonly memory: MemoryPools;
  readonly residency: Residency;
  readonly evictor: Evictor;
}

/** What the waiters ask of the sequencer. */
export interface SequencerSteps {
  /** Plans or fails the job. If it still lacks memory, this does neither and returns the shortage. */
  attempt(job: Job): MemoryShortage | undefined;
  fail(job: Job, reason: unknown): void;
  /** Whether some pending jobs will retire by themselves, and so unblock any closes behind them. */
  hasActiveJobs(): boolean;
  /** Runs whatever has become ready, and serves the waiters again. */
  advance(): void;
}

const FREELY: AllocationTerms = { mustQueue: false, mayEvict: false, exactFit: false };
const BEHIND_WAITERS: AllocationTerms = { ...FREELY, mustQueue: true };

/**
 * A wait queue for each pool. While a pool has waiters, new jobs get none of its memory, so that a large job is not
 * overtaken for ever. A job evicts only as a waiter: by the time it is served, the window has been linked, and the victims can
 * be ranked by what the pending jobs need.
 */
export class MemoryWaiters {
  readonly #parts: MemoryParts;
  readonly #queues = new Map<Pool, WaitQueue>();
  #serving: WaitQueue | undefined;

  constructor(parts: MemoryParts) {
    this.#parts = parts;
  }

  get isEmpty(): boolean {
    return this.#queues.size === 0;
  }

  /** The terms for the job that is being planned now. */
  termsAt(pool: Pool): AllocationTerms {
    if (this.#serving)
      return { mustQueue: false, mayEvict: true, exactFit: this.#serving.needsExactFit(pool) };
    return this.#queues.has(pool) ? BEHIND_WAITERS : FREELY;
  }

  add(job: Job, { pool }: MemoryShortage, steps: SequencerSteps): void {
    const queue = this.#queues.get(pool) ?? new WaitQueue(this.#parts, steps);
    queue.jobs.push(job);
    this.#queues.set(pool, queue);
  }

  /** Serves the first job of each queue. Returns whether any queue has moved on, and so should be served again. */
  serve(): boolean {
    if (this.isEmpty) return false;
    let hasMoved = false;
    for (const [pool, queue] of this.#queues) {
      this.#serving = queue;
      hasMoved = queue.serve() || hasMoved;
      if (queue.jobs.size === 0) this.#queues.delete(pool);
    }
    this.#serving = undefined;
    return hasMoved;
  }
}

/**
 * Makes room for its first job, in steps of rising cost:
 *
 * 1. The planner evicts a block of the right size within the attempt, which waits for nothing.
 * 2. The pool is trimmed, after evicting twice as much each time.
 * 3. The job's own data is evicted too, and comes back in exact-fit slabs.
 *
 * So a job that fits the limit does run, unless loans, recorded graphs or other libraries hold the memory.
 */
class WaitQueue {
  readonly jobs = new Queue<Job>();
  readonly #parts: MemoryParts;
  readonly #steps: SequencerSteps;
  /** Whether a trim or a delayed eviction is under way. The queue is served again when it ends. */
  #isMakingRoom = false;
  #isAttempting = false;
  // What has been done for the first job: how many trims, and which pools have had all their data evicted.
  #trims = 0;
  readonly #emptied = new Set<Pool>();

  constructor(parts: MemoryParts, steps: SequencerSteps) {
    this.#parts = parts;
    this.#steps = steps;
  }

  needsExactFit(pool: Pool): boolean {
    return this.#isAttempting && this.#emptied.has(pool);
  }

  /** Returns whether another job is first now. */
  serve(): boolean {
    const job = this.jobs.first;
    if (!job || this.#isMakingRoom) return false;
    const { memory, evictor } = this.#parts;
    // Asked before the attempt: one that fails leaves its own blocks in the cache, and trimming those gains nothing.
    const trimmable = this.#trims > 0 ? memory.trimmable() : undefined;
    const { evictions } = evictor;
    this.#isAttempting = true;
    const shortage = this.#steps.attempt(job);
    this.#isAttempting = false;

    try {
      const unmet = shortage
        ? this.#makeRoom(shortage, evictor.evictions === evictions ? trimmable : undefined)
        : [];
      if (this.#isMakingRoom || (unmet.length > 0 && this.#staysFirst(job, unmet))) return false;
      if (this.jobs.first === job) this.jobs.shift();
    } catch (reason) {
      this.#steps.fail(job, reason);
      this.jobs.shift();
    }
    this.#trims = 0;
    this.#emptied.clear();
    return true;
  }

  /**
   * Evicts, and starts a trim or a wait. If nothing can help now, it returns the shortages that stand in the way, with
   * the root cause last. `trimmable`, if given, overrides what the pools say of themselves.
   */
  #makeRoom(shortage: MemoryShortage, trimmable: readonly Pool[] | undefined): MemoryShortage[] {
    const { memory, evictor } = this.#parts;
    const { pool, failure } = shortage;
    const canTrim = trimmable ? trimmable.includes(pool) : pool.canTrim || memory.expectsReturns;
    const isEnough = () => pool.unusedBytes + failure.headroom >= shortage.bytes * 2 ** this.#trims;
    // After a refusal, it is unknown how much the driver would give. So a trim with no eviction gets the first try.
    const trimMaySuffice = canTrim && (isEnough() || (failure.isRefusal && this.#trims === 0));

    let progress = trimMaySuffice || evictor.evictUntil(isEnough, pool, shortage.accesses);
    if (canTrim) progress = true;
    else if (progress === false) progress = this.#evictEverything(pool);

    if (progress === false) return [shortage];
    if (progress instanceof MemoryShortage) {
      // The victims' contents have nowhere to go, so room is made there first.
      progress.failure.message = `${failure.message}. Nothing can be evicted, since ${progress.failure.message}`;
      return [shortage, ...this.#makeRoom(progress, trimmable)];
    }
    if (progress === true) this.#trims++;
    this.#serveAfter(progress instanceof RetryAfter ? progress.until : memory.trim([pool]));
    return [];
  }

  /** The last resort, which is tried once for each job and pool. It gives false the second time. */
  #evictEverything(pool: Pool): ReturnType<Evictor['evictUntil']> {
    if (this.#emptied.has(pool)) return false;
    this.#emptied.add(pool);
    return this.#parts.evictor.evictUntil(() => false, pool, []) || true;
  }

  /**
   * For a job that no eviction can help. It may wait for bodies that hold memory, or for closes that are sure to come,
   * and otherwise this throws. A body may itself be waiting for a job in this queue. That job is then moved to the front,
   * and does not wait for such bodies.
   */
  #staysFirst(job: Job, unmet: readonly MemoryShortage[]): boolean {
    const { residency, evictor } = this.#parts;
    const awaited = firstAwaitedByBodies(this.jobs);
    const isHeldBriefly = ({ pool }: MemoryShortage) => {
      const { place } = pool;
      const stuck = awaited === job ? retainsOfWaitingBodies(place, residency.residentsOf(place)) : 0;
      return residency.briefRetainsAt(place) > stuck || evictor.awaitsHostTask(pool);
    };
    const mayBeFreed =
      awaited !== job && residency.pendingCloses.unfinished > 0 && this.#steps.hasActiveJobs();
    if (!mayBeFreed && !unmet.some(isHeldBriefly)) throw unmet.at(-1)?.failure.toError();
    if (awaited === undefined || awaited === job) return true;
    this.jobs.moveToFront(awaited);
    return false;
  }

  #serveAfter(promise: Promise<unknown>): void {
    this.#isMakingRoom = true;
    promise.then(() => {
      this.#isMakingRoom = false;
      this.#steps.advance();
    });
  }
}
