import { ExecPlaceError } from '../../../native/errors.js';
import { once, throwFirstFailure } from '../../../places/closing.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { Described } from '../../../places/describing.js';
import { contextOf } from '../../../places/exec-place.js';
import type { GpuPlace } from '../../../places/place.js';
import { checkOptions, checkPositive, invalid } from '../../../places/validation.js';
import { awaiting, orRejection } from '../../core/order/await-guard.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { Executor } from '../executors/executor.js';
import type { SubmitServices } from '../executors/submitter.js';
import { ColocatedExecutor, type ExecutorOwner } from './colocated-executor.js';
import type { ColocateOptions, Colocation } from './colocation.js';
import { type ContextLayout, layoutsOf, openSplits, precedenceIn, type Split } from './layouts.js';
import { Monitor } from './monitor.js';

export interface ColocationServices extends SubmitServices {
  /** What closes each colocation that is open or being made. The scheduler's close calls them. */
  readonly colocations: Set<() => Promise<void>>;
}

export async function colocate(
  services: ColocationServices,
  where: GpuPlace,
  options: ColocateOptions,
): Promise<Colocation> {
  const { admission, colocations } = services;
  admission.checkOpen();
  const place = contextOf("colocate's place", where);
  if (!place) throw invalid("colocate's place", 'a GPU place', where);
  checkOptions('colocate', options, ['p99Ms']);
  const targetMs = checkPositive('p99Ms', options.p99Ms);

  const unregister = () => void colocations.delete(close);
  const close = (): Promise<void> => opening.then((colocation) => colocation.shutDown(), unregister);
  const opening = openSplits(place).then(async (splits) => {
    try {
      return new ColocationImpl(services, place, splits, targetMs, unregister);
    } catch (error) {
      await Promise.allSettled(splits.map((split) => split.close()));
      throw error;
    }
  });
  colocations.add(close);
  opening.catch(unregister);
  return opening;
}

class ColocationImpl extends Described implements Colocation, ExecutorOwner {
  readonly services: SubmitServices;
  readonly place: ContextPlace;
  readonly layouts: readonly ContextLayout[];
  readonly monitor: Monitor;
  readonly urgent: Executor<GpuPlace>;
  readonly bulk: Executor<GpuPlace>;
  readonly #splits: readonly Split[];
  /** The two of each layout. Layouts have some in common. */
  readonly #tenants: readonly (readonly Tenant[])[];
  readonly #onClosed: () => void;
  #warmUps: Promise<unknown> | undefined;
  #isOpen = true;

  /** Throws if the scheduler or the place has closed while the splits were made. */
  constructor(
    services: SubmitServices,
    place: ContextPlace,
    splits: readonly Split[],
    targetMs: number,
    onClosed: () => void,
  ) {
    super();
    this.services = services;
    this.place = place;
    this.layouts = layoutsOf(place, splits);
    this.monitor = new Monitor(this.layouts.length, targetMs, () => this.#releaseIdleShares());
    this.urgent = new ColocatedExecutor(this, 'urgent') as Executor<GpuPlace>;
    this.bulk = new ColocatedExecutor(this, 'bulk') as Executor<GpuPlace>;
    this.#splits = splits;
    this.#tenants = this.layouts.map((layout) =>
      (['urgent', 'bulk'] as const).map((role) => {
        const { priority, preemptible } = precedenceIn(layout, role);
        return services.core.placeRuntimes.at(layout[role]).tenant(priority, preemptible);
      }),
    );
    this.#onClosed = onClosed;
  }

  get layout(): Colocation['layout'] {
    const { layout, meetsTarget } = this.monitor;
    return Object.freeze({ ...(this.layouts[layout] as ContextLayout), meetsTarget });
  }

  checkOpen(): void {
    this.services.admission.checkOpen();
    if (!this.#isOpen) throw new ExecPlaceError('CLOSED', `Cannot use ${this}: it is closed`);
    this.place.checkOpen();
  }

  onWarmUp(settled: Promise<unknown>): void {
    this.#warmUps = Promise.all([this.#warmUps, settled]).then(() => this.#releaseIdleShares());
  }

  #releaseIdleShares(): void {
    const inUse = this.#tenants[this.monitor.layout] as readonly Tenant[];
    for (const tenant of this.#tenants.flat()) {
      if (inUse.includes(tenant)) continue;
      for (const group of [tenant.compute, tenant.upload, tenant.download]) group.releaseShareIfIdle();
    }
  }

  close(): Promise<void> {
    return orRejection(() => {
      this.services.admission.sink.checkRunsNow('the close() of a colocation', 'Close it after the graph');
      this.services.core.sequencer.flush();
      const jobs = { [Symbol.iterator]: () => this.monitor.unfinishedJobs() };
      return awaiting({ what: `the close() of ${this}`, jobs }, this.shutDown);
    });
  }

  readonly shutDown = once(async () => {
    this.#isOpen = false;
    await Promise.all([this.monitor.stop(), this.#warmUps]);
    const outcomes = await Promise.allSettled(this.#splits.map((split) => split.close()));
    this.#onClosed();
    throwFirstFailure(outcomes);
  });

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  override toString(): string {
    return `the colocation at ${this.place}`;
  }
}
