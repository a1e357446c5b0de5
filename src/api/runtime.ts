import PQueue from 'p-queue';
import { addon } from '../../native/binding.js';
import { ExecPlaceError, explained } from '../../native/errors.js';
import { once } from '../../places/closing.js';
import { ContextPlace } from '../../places/context-place.js';
import { SafetyNet } from '../core/data/data-finalizer.js';
import type { DataAccess, DataState, Home } from '../core/data/logical-data.js';
import type { Tally } from '../core/job.js';
import { LargeGets } from '../core/order/large-gets.js';
import { Ledger } from '../core/order/pending-jobs.js';
import { Sequencer } from '../core/order/sequencer.js';
import { Planner } from '../core/plan/planner.js';
import { Border } from '../core/plan/stream-interop.js';
import { Transfers } from '../core/plan/transfers.js';
import { Limits } from '../device/memory/limits.js';
import { Memory } from '../device/memory/pools.js';
import { AllocatorSource } from '../device/memory/source.js';
import { Engine } from '../device/streams/lane-client.js';
import type { Resident } from '../device/streams/place-runtime.js';
import { Stations } from '../device/streams/place-runtimes.js';
import { MarkSet } from '../device/streams/sync-point-set.js';
import { TaskLog } from '../device/streams/task-log.js';
import { emptyStats } from '../support/stats.js';
import type { KernelCode } from '../work/kernels/code.js';
import { GeneratedKernels } from '../work/kernels/generated.js';
import { Lobby } from '../work/placement/placer.js';
import { Replayer } from '../work/replay/replayer.js';
import { Bookkeeping } from '../work/tasks/bookkeeping.js';
import { SingleFile } from '../work/tasks/serial-launches.js';
import type { Recording } from './recording/recorder.js';
import type { Settings } from './settings.js';
import { Backpressure } from './submission/backpressure.js';

/** The parts of one scheduler, wired together. */
export class Runtime {
  readonly stats = emptyStats();
  readonly ledger: Ledger = new Ledger(() => this.engine.setAlarms());
  readonly engine = new Engine(this.stats, {
    isEager: () => this.ledger.hasConditions,
    progressed: () => this.ledger.progressed(),
    failed: (error) => this.ledger.failures.record(this.#explainLaneError(error)),
  });
  readonly stations = new Stations(this.engine, (condition) => this.ledger.until(condition));
  /**
   * The foreign work that `startAfter` has named. The planner has every task wait for it. Adopted memory is also used
   * with no task, so its adoption, its copies and a `get` in place each wait for it themselves.
   */
  readonly floor = new MarkSet();
  readonly transfers = new Transfers(this.stations, this.floor, this.stats);
  readonly border = new Border(this.engine, this.stations);
  /** Of the adopted data that is open, or whose memory may still be in use. */
  readonly homes = new Set<Home>();
  readonly loans = new Set<{ readonly access: DataAccess }>();
  readonly hostTally: Tally = { undecided: 0, cancelled: 0, allowance: 0 };
  readonly hostResidents = new Set<Resident>();
  readonly hostQueue: PQueue;
  readonly lobby = new Lobby();
  readonly generatedKernels = new GeneratedKernels();
  readonly largeGets = new LargeGets();
  readonly memory: Memory;
  readonly planner: Planner;
  readonly sequencer: Sequencer;
  readonly backpressure: Backpressure;
  readonly singleFile: SingleFile | undefined;
  readonly safetyNet = new SafetyNet((data) => this.closeData(data));
  /** The first, which is the one that can name its candidates. */
  #fault: ExecPlaceError | undefined;
  /** The action of every close of data. */
  readonly freeing = new Bookkeeping((data) => {
    this.memory.pendingCloses--;
    this.planner.free(data);
  });
  /** While it is set, calls are noted there and not submitted. */
  recording: Recording | undefined = undefined;
  dataCount = 0;
  isOpen = true;
  readonly #kernels = new Set<KernelCode>();

  constructor(settings: Settings) {
    const { memoryLimit, hostMemoryLimit, allocator } = settings;
    const source = allocator && new AllocatorSource(allocator, (error) => this.ledger.failures.record(error));
    this.hostQueue = new PQueue({ concurrency: settings.hostConcurrency });
    this.memory = new Memory(new Limits(memoryLimit, hostMemoryLimit), source, this.stats);
    this.planner = new Planner(this.memory, this.transfers, this.floor, this.stats);
    const replayer = settings.replays ? new Replayer(this, memoryLimit) : undefined;
    this.sequencer = new Sequencer(this.engine, this.ledger, this.memory, this.planner, replayer);
    this.backpressure = new Backpressure(this, settings);
    this.singleFile = settings.debug ? new SingleFile() : undefined;
  }

  checkOpen(): void {
    if (!this.isOpen) throw new ExecPlaceError('CLOSED', 'The scheduler is closed');
  }

  closeData(data: DataState): void {
    if (data.isClosed) return;
    if (this.recording) this.recording.takeOver(data);
    else this.free(data);
    data.markClosed();
    this.safetyNet.remove(data);
  }

  /** Frees closed data in its turn. */
  free(data: DataState): void {
    if (!this.isOpen) return;
    this.memory.pendingCloses++;
    this.sequencer.submit(data.home?.jobToClose() ?? this.freeing.jobFor(data));
  }

  /** Resolves once all that is submitted so far is decided, with the work on the GPU that remains of it. */
  marksSoFar(): Promise<MarkSet> {
    this.sequencer.closeWindow();
    return this.ledger.marksOfHeld(this.engine.tails());
  }

  /** Resolves once all that is submitted so far is over, failed or not. */
  async drain(): Promise<void> {
    await (await this.marksSoFar()).completion();
    await this.largeGets.completion();
  }

  #explainLaneError(cause: ExecPlaceError): ExecPlaceError {
    const error = explained('The work in flight on the GPU failed', cause);
    if (error.code !== 'DEVICE_FAULT') return error;
    error.message += `. ${TaskLog.describe(this.engine.tracks.map(({ log }) => log))}`;
    this.#fault ??= error;
    return this.#fault;
  }

  /** A fault is the whole process's, so this also finds one that others have caused. */
  findFault(): ExecPlaceError | undefined {
    this.sequencer.catchUp();
    try {
      for (const { info } of this.#fault ? [] : ContextPlace.openDevices()) addon.checkHealth(info.handle);
    } catch (error) {
      return error as ExecPlaceError;
    }
    return this.#fault;
  }

  /** Keeps a kernel from being unloaded under this scheduler's tasks. */
  use(kernel: KernelCode): void {
    this.#kernels.add(kernel);
    kernel.users.add(this);
  }

  async stopUsing(kernel: KernelCode): Promise<void> {
    this.sequencer.closeWindow();
    await this.ledger.until(() => !this.ledger.holdsLaunchesOf(kernel));
    const residents = this.stations.all().flatMap((station) => [...station.residents]);
    await Promise.all(residents.filter(({ kernels }) => kernels?.has(kernel)).map((graph) => graph.close()));
    await this.engine.tails().completion();
    this.#kernels.delete(kernel);
  }

  /** A loan has no end that a close could wait for, and its memory must not be freed. */
  checkNoLoans(): void {
    for (const { access } of this.loans) {
      const message = `Cannot close the scheduler: ${access.data} is on loan. Close the loan first`;
      throw new ExecPlaceError('BUSY', message);
    }
  }

  readonly close = once(async () => {
    for (const { data } of [...this.homes]) {
      if (!data.isClosed) this.free(data);
    }
    this.isOpen = false;
    await this.drain();
    await Promise.all([
      this.stations.close(),
      ...[...this.hostResidents].map((resident) => resident.close()),
    ]);
    this.engine.close();
    await this.memory.close();
    for (const kernel of this.#kernels) kernel.users.delete(this);
    await this.generatedKernels.close();
  });
}
