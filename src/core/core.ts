import { type ExecPlaceError, explained } from '../../native/errors.js';
import { Limits } from '../device/memory/limits.js';
import { MemoryPools } from '../device/memory/pools.js';
import { type Allocator, AllocatorSource } from '../device/memory/source.js';
import { LaneClient } from '../device/streams/lane-client.js';
import { PlaceRuntimes } from '../device/streams/place-runtimes.js';
import { SyncPointSet } from '../device/streams/sync-point-set.js';
import { type DetailedStats, emptyStats, type Stats } from '../support/stats.js';
import { Deadline } from './deadline.js';
import { FaultWatch } from './faults.js';
import { HostRuntime } from './host-runtime.js';
import { FailureLog } from './order/failure-log.js';
import { MemoryWaiters } from './order/memory-waiters.js';
import { PendingJobs } from './order/pending-jobs.js';
import { Sequencer } from './order/sequencer.js';
import { HostFills } from './plan/host-fills.js';
import { Planner } from './plan/planner.js';
import { Residency } from './plan/residency.js';
import { type ForeignStream, StreamInterop } from './plan/stream-interop.js';
import { Transfers } from './plan/transfers.js';
import { GpuTime } from './stats/gpu-time.js';
import { TaskStats } from './stats/task-stats.js';
import type { Tracer } from './tracer.js';

interface CoreSettings {
  readonly memoryLimit: number;
  readonly hostMemoryLimit: number;
  readonly allocator: Allocator | undefined;
  readonly hostConcurrency: number;
}

/**
 * Builds one scheduler's device and core layers. Nothing above takes a whole `Core`: each module names the parts that it
 * uses, as in `Pick<Core, 'planner' | 'tracer'>`.
 */
export class Core {
  readonly stats = emptyStats();
  readonly taskStats = new TaskStats();
  readonly failures = new FailureLog(FaultWatch.alertAll);
  readonly pending = new PendingJobs();
  readonly lanes = new LaneClient(this.stats, (error) => this.failures.record(this.#explainLaneError(error)));
  readonly faults: FaultWatch = new FaultWatch(this.lanes);
  readonly deadline: Deadline = new Deadline(this);
  readonly placeRuntimes = new PlaceRuntimes(this.lanes);
  readonly interop = new StreamInterop(this.placeRuntimes, this.stats);
  /**
   * The foreign work that `startAfter` has named. The planner makes every task wait for it. Adopted memory is also used
   * with no task, so its adoption, its copies and a `get` in place each wait for it themselves.
   */
  readonly externalWaits = new SyncPointSet();
  readonly transfers: Transfers = new Transfers(this);
  readonly host: HostRuntime;
  readonly memory: MemoryPools;
  readonly residency: Residency;
  readonly hostFills: HostFills;
  readonly planner: Planner;
  /** Jobs enter through a `JobSink`, which a recording can replace. So this lacks `submit`. */
  readonly sequencer: Omit<Sequencer, 'submit'>;
  /** The way into the sequencer's window. Only the `LiveSink` is given it. */
  readonly window: Pick<Sequencer, 'submit' | 'windowNumber'>;
  /** Set while a trace runs. */
  tracer: Tracer | undefined = undefined;

  constructor({ memoryLimit, hostMemoryLimit, allocator, hostConcurrency }: CoreSettings) {
    const { stats, failures, pending, lanes, transfers, externalWaits } = this;
    const limits = new Limits(memoryLimit, hostMemoryLimit);
    const source = allocator && new AllocatorSource(allocator, (error) => failures.record(error));
    const memory = new MemoryPools(limits, source, stats);
    const residency = new Residency(limits);
    const host = new HostRuntime(hostConcurrency);
    const hostFills = new HostFills(memory, residency, host.copies);
    const termsAt: MemoryWaiters['termsAt'] = (pool) => waiters.termsAt(pool);
    const planner = new Planner({ memory, residency, transfers, hostFills, externalWaits, stats, termsAt });
    const waiters = new MemoryWaiters({ memory, residency, evictor: planner.evictor });

    this.host = host;
    this.hostFills = hostFills;
    this.memory = memory;
    this.residency = residency;
    this.planner = planner;
    this.sequencer = this.window = new Sequencer({ lanes, memory, pending, failures, waiters });
  }

  /** It flushes nothing, since a reader that comes at any time would cut the segments that replay looks for. */
  detailedStats(): DetailedStats {
    const { lanes, taskStats, memory } = this;
    lanes.observer ??= new GpuTime(taskStats);
    if (!memory.isInAllocator) lanes.poll();
    lanes.countHolds();
    return { ...this.stats, places: taskStats.read(), devices: memory.deviceStats() };
  }

  // Each method below speaks of all the jobs submitted so far, and so flushes the window first.

  currentStats(): Stats {
    this.sequencer.flush();
    this.lanes.countHolds();
    return { ...this.stats };
  }

  trim(): Promise<void> {
    this.sequencer.flush();
    this.planner.evictor.forgetRankings();
    for (const { copyingBytes } of this.placeRuntimes.all()) copyingBytes.dropFinished();
    return this.deadline.bound(this.memory.trim());
  }

  /** Makes every task that has yet to be planned wait for the work that this stream has now. */
  startAfter(stream: ForeignStream): void {
    this.sequencer.flush();
    this.externalWaits.add(this.interop.pointAfter(stream));
    this.lanes.flush();
  }

  /** Sets the tracer that `create` makes. It is given the serial of the first job to trace. */
  startTracing<Made extends Tracer>(create: (firstSerial: number) => Made): Made {
    this.sequencer.flush();
    const tracer = create(this.sequencer.serial + 1);
    this.tracer = tracer;
    return tracer;
  }

  /** Resolves once all the launches of this kernel have retired. */
  whenUnused(code: object): Promise<void> {
    this.sequencer.flush();
    return this.lanes.until(() => !this.pending.usesCode(code));
  }

  /** Resolves once all the jobs submitted so far have retired. It gives the ends of their work on the GPU. */
  whenRetired(): Promise<SyncPointSet> {
    this.sequencer.flush();
    return this.pending.whenRetired(this.lanes.tails());
  }

  /** Resolves once all the jobs submitted so far are over, whether or not they failed. */
  drain(): Promise<void> {
    return this.deadline.bound(this.#drain());
  }

  async #drain(): Promise<void> {
    await (await this.whenRetired()).completion();
    await this.host.copies.completion();
  }

  findFault(): ExecPlaceError | undefined {
    this.sequencer.pollAndFlush();
    return this.faults.find();
  }

  /** Waits for the submitted jobs, and frees the streams and the memory. */
  async close(): Promise<void> {
    this.lanes.releaseHolds();
    await this.#drain();
    await Promise.all([this.placeRuntimes.close(), this.host.close()]);
    this.lanes.close();
    this.residency.clear();
    await this.memory.close();
  }

  #explainLaneError(cause: ExecPlaceError): ExecPlaceError {
    const error = explained('The work in flight on the GPU failed', cause);
    return error.code === 'DEVICE_FAULT' ? this.faults.note(error) : error;
  }
}
