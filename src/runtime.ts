import PQueue from 'p-queue';
import { ExecPlaceError, explained } from '../native/errors.js';
import { once } from '../places/once.js';
import type { DataState } from './data/state.js';
import { Engine } from './issue/engine.js';
import { Stations } from './issue/stations.js';
import type { KernelCode } from './kernels/code.js';
import { Memory } from './memory/memory.js';
import type { Tally } from './order/job.js';
import { Ledger } from './order/ledger.js';
import { Sequencer } from './order/sequencer.js';
import { Planner } from './plan/planner.js';
import { Transfers } from './plan/transfers.js';
import type { Recording } from './recording/recording.js';
import { Replayer } from './replay/replayer.js';
import { emptyStats } from './stats.js';
import { Bookkeeping } from './tasks/data-actions.js';

/** The parts of one scheduler, wired together. */
export class Runtime {
  readonly stats = emptyStats();
  readonly ledger: Ledger = new Ledger(() => this.engine.setAlarms());
  readonly engine = new Engine(this.stats, {
    isEager: () => this.ledger.hasConditions,
    progressed: () => this.ledger.progressed(),
    failed: (error) => this.ledger.record(explained('The work in flight on the GPU failed', error), 0),
  });
  readonly stations = new Stations(this.engine, (condition) => this.ledger.until(condition));
  readonly transfers = new Transfers(this.stations, this.stats);
  readonly hostTally: Tally = { undecided: 0 };
  readonly hostQueue: PQueue;
  readonly memory: Memory;
  readonly planner: Planner;
  readonly sequencer: Sequencer;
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

  constructor(memoryLimit: number, hostConcurrency: number, replays: boolean) {
    this.hostQueue = new PQueue({ concurrency: hostConcurrency });
    this.memory = new Memory(memoryLimit, this.stats);
    this.planner = new Planner(this.memory, this.transfers);
    const replayer = replays ? new Replayer(this, memoryLimit) : undefined;
    this.sequencer = new Sequencer(this.engine, this.ledger, this.memory, replayer);
  }

  checkOpen(): void {
    if (!this.isOpen) throw new ExecPlaceError('CLOSED', 'The scheduler is closed');
  }

  /** Frees closed data in its turn. */
  free(data: DataState): void {
    if (!this.isOpen) return;
    this.memory.pendingCloses++;
    this.sequencer.submit(this.freeing.jobFor(data));
  }

  /** Resolves once all that is submitted so far is over, failed or not. */
  drain(): Promise<void> {
    this.sequencer.closeWindow();
    return this.ledger.drain(this.engine.tails());
  }

  /** Keeps a kernel from being unloaded under this scheduler's tasks. */
  use(kernel: KernelCode): void {
    this.#kernels.add(kernel);
    kernel.users.add(this);
  }

  async stopUsing(kernel: KernelCode): Promise<void> {
    this.sequencer.closeWindow();
    await this.ledger.until(() => !this.ledger.holdsLaunchesOf(kernel));
    const graphs = this.stations.all().flatMap((station) => [...station.graphs]);
    await Promise.all(graphs.filter(({ kernels }) => kernels.has(kernel)).map((graph) => graph.close()));
    await this.engine.tails().completion();
    this.#kernels.delete(kernel);
  }

  readonly close = once(async () => {
    this.isOpen = false;
    await this.drain();
    await this.stations.close();
    this.engine.close();
    await this.memory.close();
    for (const kernel of this.#kernels) kernel.users.delete(this);
  });
}
