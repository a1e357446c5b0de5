import type { DataPlace } from '../../../places/data-place.js';
import { AllocationFailure } from '../../device/memory/allocation-failure.js';
import type { Block } from '../../device/memory/block.js';
import type { Pool } from '../../device/memory/pool.js';
import type { MemoryPools } from '../../device/memory/pools.js';
import { leastSizeOf } from '../../device/memory/sizes.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { StreamTimeline, SyncPoint } from '../../device/streams/timeline.js';
import type { Stats } from '../../support/stats.js';
import { instanceFor } from '../data/accesses.js';
import type { Instance } from '../data/instance.js';
import type { DataAccess, LogicalData } from '../data/logical-data.js';
import type { Job } from '../job.js';
import type { KernelLaunch } from '../launch.js';
import { MemoryShortage, RetryAfter } from '../plan-result.js';
import { Evictor } from './evictor.js';
import type { HostFills } from './host-fills.js';
import { KernelTimes, widthFor } from './launch-width.js';
import { bytesLackingAt, type Residency } from './residency.js';
import { chooseKernelStream, chooseStream } from './stream-choice.js';
import { forData, pinFor, type Requester, type Transfers } from './transfers.js';

export interface GpuRequester extends Requester {
  readonly tenant: Tenant;
}

/** How the job that is being planned may allocate from a pool. `MemoryWaiters` decides this. */
export interface AllocationTerms {
  /** Whether earlier jobs are waiting for the pool. This one then gets none of it, and waits behind them. */
  readonly mustQueue: boolean;
  readonly mayEvict: boolean;
  readonly exactFit: boolean;
}

interface PlannerParts {
  readonly memory: MemoryPools;
  readonly residency: Residency;
  readonly transfers: Transfers;
  readonly hostFills: HostFills;
  readonly externalWaits: SyncPointSet;
  readonly stats: Stats;
  termsAt(pool: Pool): AllocationTerms;
}

/**
 * Gives a ready job its memory, its inputs and its stream. A job's *needs* are the sync points that it must wait for.
 * Any method that allocates or picks a stream may throw a `Delay`.
 */
export class Planner {
  readonly evictor: Evictor;
  readonly #memory: MemoryPools;
  readonly #residency: Residency;
  readonly #transfers: Transfers;
  readonly #hostFills: HostFills;
  readonly #externalWaits: SyncPointSet;
  readonly #termsAt: (pool: Pool) => AllocationTerms;
  readonly #needs = new SyncPointSet();
  readonly #kernelTimes = new KernelTimes();

  constructor({ memory, residency, transfers, hostFills, externalWaits, stats, termsAt }: PlannerParts) {
    this.evictor = new Evictor(residency, stats, (accesses, place) => this.acquire(accesses, place, forData));
    this.#memory = memory;
    this.#residency = residency;
    this.#transfers = transfers;
    this.#hostFills = hostFills;
    this.#externalWaits = externalWaits;
    this.#termsAt = termsAt;
  }

  /** Acquires a GPU task's data, and gives a stream that has waited for its needs. Write one operation, then `commit`. */
  begin(job: Job, requester: GpuRequester): StreamTimeline {
    const { tenant } = requester;
    const needs = this.acquire(job.accesses, tenant.dataPlace, requester);
    return this.#beginOn(chooseStream(tenant.compute, needs), job, tenant, needs);
  }

  /** `begin` for a kernel's launch, which may have more streams to choose among. */
  beginLaunch(job: Job, requester: GpuRequester, launch: KernelLaunch): StreamTimeline {
    const { tenant } = requester;
    const needs = this.acquire(job.accesses, tenant.dataPlace, requester);
    const time = this.#kernelTimes.of(launch);
    const width = time === undefined ? tenant.compute.capacity : widthFor(launch, time.milliseconds);
    const timeline = this.#beginOn(chooseKernelStream(tenant.compute, needs, width), job, tenant, needs);
    const timer = time?.countLaunch();
    if (timer !== undefined) timeline.timeNext(timer);
    return timeline;
  }

  #beginOn(timeline: StreamTimeline, job: Job, tenant: Tenant, needs: SyncPointSet): StreamTimeline {
    timeline.waitFor(needs);
    if (job.namesDataPlace) this.pinHostBlocks(job.accesses, tenant, timeline);
    return timeline;
  }

  /** Records that the operation which ends at `point` makes these accesses. */
  commit(accesses: readonly DataAccess[], tenant: Tenant, point: SyncPoint): void {
    for (let i = 0; i < accesses.length; i++) {
      const access = accesses[i] as DataAccess;
      const { coherence } = access;
      if (access.writes) coherence.commitWrite(instanceFor(access, tenant.dataPlace), point, tenant.ref);
      else coherence.commitRead(point);
    }
  }

  /**
   * Gives every access an instance, and plans a copy for each input that is not valid there. Returns the needs, in a
   * set that the next call reuses.
   */
  acquire(accesses: readonly DataAccess[], usual: DataPlace, requester: Requester): SyncPointSet {
    if (!this.#collectNeeds(this.#needs, accesses, usual)) {
      this.reserve(accesses, usual, requester);
      this.#hostFills.fillInputs(accesses, usual);
      this.#copyInputs(accesses, usual, requester);
      this.#collectNeeds(this.#needs, accesses, usual);
    }
    return this.#needs;
  }

  /** The needs of some accesses that are acquired already, in a new set. */
  needsOf(accesses: readonly DataAccess[], usual: DataPlace): SyncPointSet {
    const needs = new SyncPointSet();
    this.#collectNeeds(needs, accesses, usual);
    return needs;
  }

  /** Gives every access an instance. If one block cannot be had, the accesses keep none of the new ones. */
  reserve(accesses: readonly DataAccess[], usual: DataPlace, { tenant }: Requester): void {
    const reserved: [LogicalData, DataPlace][] = [];
    let pool: Pool | undefined;
    try {
      for (const { data, at = usual } of accesses) {
        const instance = data.coherence.instanceAt(at);
        if (instance && !instance.isValid && instance.block.hasPendingGets) this.#leaveToGets(data, instance);
        if (data.bytes === 0 || data.coherence.instanceAt(at)) continue;

        const user = tenant ?? (at.kind === 'managed' ? this.#transfers.tenantNear(data, 0) : undefined);
        const { whole } = data;
        pool = this.#memory.poolAt(at);
        this.#residency.attach(whole, this.#takeOrEvict(pool, whole.bytes, user, accesses));
        reserved.push([whole, at]);
      }
    } catch (error) {
      for (const [data, at] of reserved) this.#residency.drop(data, at);
      if (!(error instanceof AllocationFailure && pool)) throw error;
      throw new MemoryShortage(pool, error, bytesLackingAt(pool.place, accesses, usual), accesses);
    }
  }

  /** A block that belongs to no data, for the job that is being planned. */
  takeScratch(pool: Pool, bytes: number): Block {
    try {
      return this.#take(pool, bytes, undefined);
    } catch (error) {
      throw error instanceof AllocationFailure
        ? new MemoryShortage(pool, error, leastSizeOf(bytes), [])
        : error;
    }
  }

  /** Fills `needs` anew. Returns whether every access has a valid instance already. */
  #collectNeeds(needs: SyncPointSet, accesses: readonly DataAccess[], usual: DataPlace): boolean {
    needs.clear();
    if (this.#externalWaits.size > 0) this.#addExternalWaits(needs);
    let isInPlace = true;
    for (let i = 0; i < accesses.length; i++) {
      const access = accesses[i] as DataAccess;
      const instance = instanceFor(access, usual);
      if (instance === undefined ? access.data.bytes > 0 : !instance.isValid) isInPlace = false;
      access.coherence.collectNeeds(needs, access.writes, instance);
    }
    return isInPlace;
  }

  /** A set takes only unfinished points, so if it stays empty, the external waits are over and can be forgotten. */
  #addExternalWaits(empty: SyncPointSet): void {
    empty.addAll(this.#externalWaits);
    if (empty.size === 0) this.#externalWaits.clear();
  }

  #take(pool: Pool, bytes: number, user: Tenant | undefined): Block {
    const { mustQueue, exactFit } = this.#termsAt(pool);
    if (mustQueue) throw pool.failure(bytes, 0, 'earlier tasks are waiting for it');
    return pool.take(bytes, { user: user?.placeRuntime, isPreemptible: user?.isPreemptible, exactFit });
  }

  #takeOrEvict(pool: Pool, bytes: number, user: Tenant | undefined, spared: readonly DataAccess[]): Block {
    try {
      return this.#take(pool, bytes, user);
    } catch (error) {
      const mayEvict = error instanceof AllocationFailure && this.#termsAt(pool).mayEvict;
      if (!(mayEvict && this.evictor.evictOneOfSize(pool, bytes, error.headroom, spared))) throw error;
      return this.#take(pool, bytes, user);
    }
  }

  /** A `get` has yet to read this stale instance. The data gets a new block if it can, and otherwise the job waits. */
  #leaveToGets(data: LogicalData, { canReplace, block, place }: Instance): void {
    if (!canReplace) throw new RetryAfter(block.pendingGets() as Promise<void>);
    this.#residency.drop(data, place);
  }

  #copyInputs(accesses: readonly DataAccess[], usual: DataPlace, requester: Requester): void {
    for (const access of accesses) {
      const { data, reads, writes } = access;
      const instance = instanceFor(access, usual);
      if (!reads || !instance || instance.isValid) continue;
      const readyAt = this.#transfers.copyInto(instance.block, data, 0, data.bytes, requester, writes);
      data.coherence.commitCopy(instance, readyAt);
    }
  }

  /** Lets the next operation on the timeline reach those of the acquired accesses that are in host memory. */
  pinHostBlocks(accesses: readonly DataAccess[], tenant: Tenant, timeline: StreamTimeline): void {
    for (const access of accesses) {
      const instance = instanceFor(access, tenant.dataPlace);
      if (instance) pinFor(timeline, instance.block, tenant.place.device);
    }
  }
}
