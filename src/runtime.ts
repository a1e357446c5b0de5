import PQueue from 'p-queue';
import { ExecPlaceError, explained } from '../native/errors.js';
import { once } from '../places/once.js';
import { Engine } from './issue/engine.js';
import { Stations } from './issue/stations.js';
import type { KernelCode } from './kernels/code.js';
import { Memory } from './memory/memory.js';
import type { Tally } from './order/job.js';
import { Ledger } from './order/ledger.js';
import { Sequencer } from './order/sequencer.js';
import { Planner } from './plan/planner.js';
import { Transfers } from './plan/transfers.js';
import { emptyStats } from './stats.js';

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
  dataCount = 0;
  isOpen = true;
  readonly #kernels = new Set<KernelCode>();

  constructor(memoryLimit: number, hostConcurrency: number) {
    this.hostQueue = new PQueue({ concurrency: hostConcurrency });
    this.memory = new Memory(memoryLimit, this.stats);
    this.planner = new Planner(this.memory, this.transfers);
    this.sequencer = new Sequencer(this.engine, this.ledger, this.memory);
  }

  checkOpen(): void {
    if (!this.isOpen) throw new ExecPlaceError('CLOSED', 'The scheduler is closed');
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
