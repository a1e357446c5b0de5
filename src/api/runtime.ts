// Not the global timers, which a user's tests may fake.
import { clearTimeout, setTimeout } from 'node:timers';
import { once } from '../../places/closing.js';
import { Core } from '../core/core.js';
import { FusedKernels } from '../work/fusion/fused-kernels.js';
import { Fuser } from '../work/fusion/fuser.js';
import { KernelRegistry } from '../work/kernels/kernel-registry.js';
import { Placer } from '../work/placement/placer.js';
import { Replayer } from '../work/replay/replayer.js';
import { Batchers } from './batching/batchers.js';
import { DataRegistry } from './handles/registry.js';
import { Adoptions } from './interop/adoption.js';
import { Globals } from './interop/globals.js';
import { Loans } from './interop/loan.js';
import type { Settings } from './settings.js';
import { Admission } from './submission/admission.js';
import { Backpressure } from './submission/backpressure.js';
import { LiveSink } from './submission/live-sink.js';

/**
 * Builds one scheduler's parts, and closes them in order. Only `Scheduler` knows this class: every other module declares
 * the services that it uses, in an interface that this happens to satisfy.
 */
export class Runtime {
  readonly core: Core;
  readonly isDebug: boolean;
  readonly placer = new Placer();
  readonly kernels: KernelRegistry;
  /** Undefined with `fuse: false`. */
  readonly fusedKernels: FusedKernels | undefined;
  readonly backpressure: Backpressure;
  readonly admission: Admission;
  readonly registry: DataRegistry;
  readonly adoptions: Adoptions;
  readonly globals = new Globals(this);
  readonly loans: Loans;
  readonly batchers = new Batchers();
  readonly colocations = new Set<() => Promise<void>>();
  /** Whether its close has ended. `admission` refuses work from the start of that. */
  isClosed = false;

  constructor(settings: Settings) {
    const core = new Core(settings);
    this.core = core;
    this.isDebug = settings.debug;
    this.kernels = new KernelRegistry(core);
    this.fusedKernels = settings.fuses ? new FusedKernels(this.kernels.generated) : undefined;
    const replayer = settings.replays ? new Replayer(core, settings.memoryLimit) : undefined;
    core.sequencer.useBuffer(this.fusedKernels ? new Fuser(core, this.fusedKernels, replayer) : replayer);
    this.backpressure = new Backpressure(core, this.placer, settings);
    this.admission = new Admission(new LiveSink(core, this.backpressure, settings.debug));
    this.registry = new DataRegistry(this.admission);
    this.adoptions = new Adoptions(this);
    this.loans = new Loans(this);
  }

  /** Of several calls, all reject when the first of their deadlines expires. */
  async close(timeoutMs: number | undefined): Promise<void> {
    const { deadline, failures } = this.core;
    const timer =
      timeoutMs === undefined ? undefined : setTimeout(() => deadline.expire(timeoutMs), timeoutMs);
    try {
      await deadline.bound(this.#closeParts());
    } finally {
      clearTimeout(timer);
    }
    if (!deadline.hasExpired) failures.report(undefined, Infinity);
  }

  readonly #closeParts = once(async () => {
    this.adoptions.closeData();
    this.admission.live.stop();
    this.batchers.shutDown();
    try {
      await this.core.close();
      await this.kernels.close();
      await this.globals.close();
      await Promise.all([...this.colocations].map((close) => close()));
    } finally {
      this.core.faults.close();
      this.core.deadline.onClosed();
      this.isClosed = true;
    }
  });
}
