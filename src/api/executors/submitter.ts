import type { LaunchLimits } from '../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import { Described, show } from '../../../places/describing.js';
import { limitsOf } from '../../../places/devices.js';
import { checkOptions, checkPriority, checkSynchronous, invalid } from '../../../places/validation.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { inPieces, overlap } from '../../core/data/tiling.js';
import { checkAccess } from '../../core/data/usability.js';
import { Job, type Tally } from '../../core/job.js';
import { cancelOnAbort, checkSignal } from '../../core/order/abort.js';
import { ALIGNMENT } from '../../device/memory/sizes.js';
import type { Site } from '../../device/streams/place-runtime.js';
import { checkArguments } from '../../work/kernels/arguments.js';
import {
  checkGeometry,
  HOST_LIMITS,
  type LaunchGeometry,
  wouldCheckAs,
} from '../../work/kernels/geometry.js';
import { Kernel } from '../../work/kernels/kernel.js';
import { ExternalBody } from '../../work/tasks/external-body.js';
import { GpuBody, GpuLaunch, type GpuOrigin } from '../../work/tasks/gpu-actions.js';
import { checkViewable, HostBody, HostLaunch } from '../../work/tasks/host-actions.js';
import type { Body, Origin } from '../../work/tasks/submit-context.js';
import { type Launcher, type Offer, parallelFor } from '../parallel/loop.js';
import type { Runtime } from '../runtime.js';
import type { ScopeState } from '../submission/scope-state.js';
import type { ExecutorOptions, Task } from './executor.js';

/** The object behind `Executor`. It refuses bad input before anything changes, and turns the rest into jobs. */
export class Submitter extends Described implements Origin, Launcher {
  readonly runtime: Runtime;
  readonly name: string | undefined;
  readonly priority: number;
  readonly site: Site | undefined;
  readonly tally: Tally;
  readonly scope: ScopeState | undefined;
  readonly signals: readonly AbortSignal[];
  readonly #place: ContextPlace | undefined;
  readonly #dataPlace: DataPlace;
  readonly #limits: LaunchLimits;
  readonly #mostBytes: number;
  /** Whether its tasks need nothing but submitting. */
  readonly #isPlain: boolean;
  /** Loops repeat their launches, so each kernel's latest one is kept, with its geometry checked. */
  readonly #launches = new WeakMap<Kernel, GpuLaunch | HostLaunch>();
  #latest: GpuLaunch | HostLaunch | undefined;

  constructor(
    runtime: Runtime,
    scope: ScopeState | undefined,
    place: ContextPlace | undefined,
    options: ExecutorOptions,
  ) {
    super();
    checkOptions('on', options, ['name', 'priority', 'signal']);
    this.name = options.name;
    if (this.name !== undefined && typeof this.name !== 'string')
      throw invalid('name', 'a string', this.name);
    this.priority = checkPriority(options.priority ?? scope?.priority ?? 0);
    this.scope = scope;
    this.signals = [scope?.signal, checkSignal(options.signal)].filter((signal) => signal !== undefined);
    this.runtime = runtime;
    this.site = place && runtime.stations.at(place).site(this.priority);
    this.tally = this.site?.station ?? runtime.hostTally;
    this.#place = place;
    this.#dataPlace = place?.dataPlace ?? DataPlace.host();
    this.#limits = place ? limitsOf(place.device) : HOST_LIMITS;
    this.#mostBytes = runtime.memory.limits.at(this.#dataPlace).bytes;
    this.#isPlain = !scope && this.signals.length === 0 && !runtime.singleFile;
  }

  launch(kernel: Kernel, geometry: LaunchGeometry, ...values: unknown[]): Task<unknown> {
    return this.submit(this.jobToLaunch(kernel, geometry, values));
  }

  jobToLaunch(kernel: Kernel, geometry: LaunchGeometry, values: unknown[]): Job {
    const latest = this.#latest;
    let launch = latest !== undefined && latest.code === kernel?.code ? latest : this.#launches.get(kernel);
    if (launch === undefined && !(kernel instanceof Kernel))
      throw invalid("launch's first argument", 'a Kernel', kernel);
    const code = kernel.code.checkOpen();
    let accesses: DataAccess[];
    try {
      if (launch === undefined || !wouldCheckAs(geometry, launch.geometry))
        launch = this.#newLaunch(kernel, geometry);
      accesses = checkArguments(code.signature, values);
    } catch (error) {
      throw explained(`Cannot launch ${code} at ${this.#where}`, error);
    }
    if (launch !== latest) this.#latest = launch;
    return new Job(launch, accesses, values);
  }

  offerLaunch(kernel: Kernel, geometry: LaunchGeometry, values: unknown[]): Offer {
    return { submitter: this, job: this.jobToLaunch(kernel, geometry, values) };
  }

  get smCount(): number | undefined {
    return this.#place?.smCount;
  }

  parallelFor(shape: unknown, args: unknown, body: unknown): Task<unknown> {
    return parallelFor({ runtime: this.runtime, launchers: [this], rounds: 1 }, shape, args, body);
  }

  #newLaunch(kernel: Kernel, geometry: LaunchGeometry): GpuLaunch | HostLaunch {
    const checked = checkGeometry(geometry, this.#limits);
    const launch = this.#place
      ? new GpuLaunch(this as GpuOrigin, kernel.code, checked)
      : new HostLaunch(this, kernel.code, checked);
    this.runtime.use(kernel.code);
    this.#launches.set(kernel, launch);
    return launch;
  }

  run(list: readonly unknown[], body: Body | ExternalBody): Task<unknown> {
    return submitBody(this, list, body, (job) => this.submit(job));
  }

  submit(job: Job): Task<unknown> {
    const { accesses } = job;
    const { runtime, tally } = this;
    runtime.checkOpen();
    this.#place?.checkOpen();
    let isUsual = this.#isPlain && tally.allowance > 0 && runtime.recording === undefined;
    let bytes = 0;
    for (let i = 0; i < accesses.length; i++) {
      const { data, at } = accesses[i] as DataAccess;
      if (data.usableBy !== runtime || at !== undefined) isUsual = false;
      bytes += data.bytes + ALIGNMENT;
    }
    if (isUsual && bytes <= this.#mostBytes) return this.#accept(job);
    this.check(job);
    return this.admit(job);
  }

  #accept(job: Job): Job {
    const { runtime } = this;
    this.tally.allowance--;
    job.number = ++runtime.stats.tasks;
    runtime.sequencer.submit(job);
    return job;
  }

  /** Changes nothing. `submit` skips it for written, open, whole data of this scheduler in its usual place. */
  check({ accesses }: Job): void {
    const { runtime, tally } = this;
    runtime.checkOpen();
    this.#place?.checkOpen();
    this.scope?.checkOpen();
    for (const access of accesses) {
      checkAccess(runtime, access, runtime.recording === undefined);
      if (access.at !== undefined) this.#checkDataPlace(access, access.at, accesses);
    }
    if (runtime.recording) return;
    const bytes = accesses.reduce((sum, { data }) => sum + data.whole.bytes + ALIGNMENT, 0);
    if (bytes > this.#mostBytes || accesses.some(({ at }) => at !== undefined))
      runtime.memory.limits.checkFit(`A task at ${this.#where}`, accesses, this.#dataPlace);
    if (tally.allowance <= 0) runtime.backpressure.checkRoom(tally, this.#place);
  }

  /** Submits or records a job that has passed `check`. */
  admit(given: Job): Task<unknown> {
    const { runtime, scope } = this;
    if (runtime.recording) return runtime.recording.add(given);
    const action = (this.#place && runtime.singleFile?.wrap(given.action)) ?? given.action;
    const accesses = inPieces(given.accesses);
    const job =
      action === given.action && accesses === given.accesses
        ? given
        : new Job(action, accesses, given.values);
    job.namesDataPlace = accesses.some(({ at }) => at !== undefined);
    job.number = runtime.stats.tasks + 1;
    for (const { data } of accesses) data.markWritten();
    scope?.add(job);
    for (const signal of this.signals) cancelOnAbort(job, signal, runtime.sequencer);
    return this.#accept(job);
  }

  #checkDataPlace(access: DataAccess, at: DataPlace, all: readonly DataAccess[]): void {
    const refuse = (why: string) =>
      new ExecPlaceError('INVALID_ARGUMENT', `Cannot use ${access.data} in ${at}: ${why}`);
    if (at.kind === 'device' && at !== this.#dataPlace) {
      throw refuse(
        `a task at ${this.#where} cannot reach it. Leave the data place out, and the data is copied over`,
      );
    }
    if (this.#place && at.kind === 'host' && access.data.home?.isPageable)
      throw refuse('it was adopted from memory that is not pinned. Leave the data place out');
    const isOwnHostBlock =
      at.kind === 'host' && access.data.bytes > 0 && access.data.home?.block.place !== at;
    if (this.#place && isOwnHostBlock && !limitsOf(this.#place.device).reachesHost) {
      const why = `device ${this.#place.device} cannot use the host's addresses. Leave the data place out`;
      throw new ExecPlaceError('UNSUPPORTED', `Cannot use ${access.data} in ${at}: ${why}`);
    }
    for (const other of all) {
      const otherAt = other.at ?? this.#dataPlace;
      if (!overlap(other.data, access.data) || otherAt === at || !(access.writes || other.writes)) continue;
      throw refuse(`the same task also uses it in ${otherAt}, and writes it`);
    }
  }

  get #where(): string {
    return this.#place?.toString() ?? 'the host place';
  }

  override toString(): string {
    return `an executor${this.name === undefined ? '' : ` ${show(this.name)}`} at ${this.#where}`;
  }
}

/** Checks the arguments of `run`, and gives their job to `submit`. */
export function submitBody(
  origin: Origin,
  list: readonly unknown[],
  body: Body | ExternalBody,
  submit: (job: Job) => Task<unknown>,
): Task<unknown> {
  if (!Array.isArray(list)) throw invalid("run's first argument", 'an array of accesses', list);
  const accesses = [...list].map((access: unknown, index) => {
    if (access instanceof DataAccess) return access;
    throw invalid(`run's access ${index}`, 'an access, such as x.read()', access);
  });
  if (body instanceof ExternalBody) return body.submit(origin, (action) => submit(new Job(action, accesses)));
  if (typeof body !== 'function') throw invalid("run's body", 'a function, or a body in C or Python', body);
  if (origin.site) checkSynchronous('At a GPU place, a body', body);
  else accesses.forEach(checkViewable);
  const action = origin.site ? new GpuBody(origin as GpuOrigin, body) : new HostBody(origin, body);
  return submit(new Job(action, accesses));
}
