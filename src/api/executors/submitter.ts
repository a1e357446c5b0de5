import { addon, type LaunchLimits } from '../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import { Described, show } from '../../../places/describing.js';
import { limitsOf } from '../../../places/devices.js';
import { checkName } from '../../../places/naming.js';
import {
  checkBoolean,
  checkOptions,
  checkPriority,
  checkSynchronous,
  invalid,
} from '../../../places/validation.js';
import type { Core } from '../../core/core.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { checkAccess } from '../../core/data/usability.js';
import { type Action, Job } from '../../core/job.js';
import { checkSignal } from '../../core/order/abort.js';
import { expectHostBody, orRejection } from '../../core/order/await-guard.js';
import type { TaskCounters } from '../../core/stats/task-counters.js';
import { ALIGNMENT } from '../../device/memory/sizes.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import { checkAccessCount, checkArguments, checkLoopArguments } from '../../work/kernels/arguments.js';
import {
  checkGeometry,
  HOST_LIMITS,
  type LaunchGeometry,
  matchesChecked,
} from '../../work/kernels/geometry.js';
import { Kernel } from '../../work/kernels/kernel.js';
import { checkCoscheduling } from '../../work/kernels/occupancy.js';
import { ConfinedLaunch } from '../../work/tasks/confined-launch.js';
import { GpuCopy, HostCopy } from '../../work/tasks/copy.js';
import { ExternalBody, HostCall, LaneCall } from '../../work/tasks/external-body.js';
import { GpuBody } from '../../work/tasks/gpu-body.js';
import { GpuLaunch } from '../../work/tasks/gpu-launch.js';
import { checkViewable, HostBody } from '../../work/tasks/host-body.js';
import { HostLaunch } from '../../work/tasks/host-launch.js';
import {
  type Body,
  type GpuSubmitContext,
  isAtGpu,
  type TaskParts,
} from '../../work/tasks/submit-context.js';
import type { ExecutorOptions, Task } from '../../work/tasks/task.js';
import type { DataRegistry } from '../handles/registry.js';
import type { Launcher, LoopServices, PreparedLaunch } from '../parallel/loop.js';
import { LoopExecutor } from '../parallel/loop-executor.js';
import type { LoopOptions } from '../parallel/parallel-for.js';
import type { Admission } from '../submission/admission.js';
import type { ScopeState } from '../submission/scope-state.js';
import type { TaskContext } from '../submission/sink.js';
import { accessesToCopy } from './copy-accesses.js';
import { checkOnePlacePerWrite } from './data-places.js';

export interface SubmitServices extends LoopServices {
  readonly core: LoopServices['core'] & TaskParts & Pick<Core, 'taskStats'>;
}

/** The object behind the `Executor` of one place. It refuses bad input before anything changes, and makes jobs of the rest. */
export class Submitter extends Described implements TaskContext, Launcher {
  readonly core: TaskParts;
  readonly name: string | undefined;
  readonly priority: number;
  readonly tenant: Tenant | undefined;
  readonly rank: number;
  readonly counters: QueueCounters;
  /** A `Chooser` replaces those of its own submitters, since their tasks have no place yet. */
  taskCounters: TaskCounters;
  readonly scope: ScopeState | undefined;
  readonly signals: readonly AbortSignal[];
  readonly mostBytes: number;
  readonly #services: SubmitServices;
  // These two are also in `#services`. Every launch reads them.
  readonly #admission: Admission;
  readonly #registry: DataRegistry;
  readonly #place: ContextPlace | undefined;
  readonly #dataPlace: DataPlace;
  readonly #limits: LaunchLimits;
  /** Whether its tasks have no scope, no signal and no debugging, and so may take the fast path. */
  readonly #isPlain: boolean;
  readonly #isConfined: boolean;
  /** Loops repeat their launches, so each kernel's latest action is kept, with its geometry checked. */
  readonly #launches = new WeakMap<Kernel, GpuLaunch | HostLaunch>();
  #latest: GpuLaunch | HostLaunch | undefined;
  #loops: LoopExecutor | undefined;

  /** `place` is undefined for the host. */
  constructor(
    services: SubmitServices,
    scope: ScopeState | undefined,
    place: ContextPlace | undefined,
    options: ExecutorOptions,
  ) {
    super();
    const { core, isDebug } = services;
    checkOptions('on', options, ['name', 'priority', 'preemptible', 'signal']);
    this.name = checkName('name', options.name);
    this.priority = checkPriority(options.priority ?? scope?.priority ?? 0);
    const isPreemptible = checkBoolean('preemptible', options.preemptible ?? false);
    if (isPreemptible && !place) throw invalid('At the host place, preemptible', 'false', true);
    this.scope = scope;
    this.signals = [scope?.signal, checkSignal(options.signal)].filter((signal) => signal !== undefined);
    this.core = core;
    this.tenant = place && core.placeRuntimes.at(place).tenant(this.priority, isPreemptible);
    this.rank = this.tenant?.rank ?? this.priority;
    this.counters = this.tenant?.placeRuntime ?? core.host;
    this.taskCounters = this.tenant ? core.taskStats.at(this.tenant) : core.taskStats.atHost(this.priority);
    this.#services = services;
    this.#admission = services.admission;
    this.#registry = services.registry;
    this.#place = place;
    this.#dataPlace = place?.dataPlace ?? DataPlace.host();
    this.#limits = place ? limitsOf(place.device) : HOST_LIMITS;
    this.mostBytes = core.memory.poolAt(this.#dataPlace).limit.bytes;
    this.#isPlain = !scope && this.signals.length === 0 && !isDebug;
    this.#isConfined = isDebug && place !== undefined && addon.describeDriver().isSimulator;
  }

  get smCount(): number | undefined {
    return this.#place?.smCount;
  }

  get isPreemptible(): boolean {
    return this.tenant?.isPreemptible ?? false;
  }

  launch(kernel: Kernel, geometry: LaunchGeometry, ...args: unknown[]): Task<unknown> {
    return this.submit(this.jobToLaunch(kernel, geometry, args));
  }

  parallelFor(shape: unknown, args: unknown, body: unknown, options?: LoopOptions): Task<unknown> {
    this.#loops ??= new LoopExecutor(this.#services, [this]);
    return this.#loops.parallelFor(shape, args, body, options);
  }

  copy(from: unknown, to: unknown): Task<unknown> {
    return this.submit(new Job(this.actionToCopy(), accessesToCopy(from, to)));
  }

  actionToCopy(): Action {
    return isAtGpu(this) ? new GpuCopy(this) : new HostCopy(this);
  }

  run(list: readonly unknown[], body: Body | ExternalBody): Task<unknown> {
    return this.submitBody(this.jobToRun(list, body), body);
  }

  warmUp(list: readonly unknown[], body: ExternalBody): Promise<void> {
    return orRejection(() => this.#submitWarmUp(list, body).done as Promise<void>);
  }

  #submitWarmUp(list: readonly unknown[], body: ExternalBody): Job {
    const { sink } = this.#admission;
    const declared = checkAccessList('warmUp', list);
    const protocol = body instanceof ExternalBody ? body.protocol : undefined;
    if (!protocol?.capturing) throw invalid("warmUp's body", 'a Python body with capture: true', body);
    protocol.check?.(this);
    sink.checkRunsNow('warmUp()', 'A recording warms its bodies up by itself');
    this.#checkAccesses(declared, false);
    const job = new Job(protocol.capturing.actionToWarmUp(this as GpuSubmitContext), [], [], declared);
    sink.submit(job);
    protocol.onSubmitted?.(job);
    return job;
  }

  prepareLaunch(kernel: Kernel, geometry: LaunchGeometry, args: unknown[], name?: string): PreparedLaunch {
    return { submitter: this, job: this.jobToLaunch(kernel, geometry, args, name) };
  }

  /** `name` takes the place of the executor's. */
  jobToLaunch(kernel: Kernel, geometry: LaunchGeometry, args: unknown[], name = this.name): Job {
    const latest = this.#latest;
    let action = latest !== undefined && latest.code === kernel?.code ? latest : this.#launches.get(kernel);
    if (action === undefined && !(kernel instanceof Kernel))
      throw invalid("launch's first argument", 'a Kernel', kernel);
    const code = kernel.code.checkOpen();
    let accesses: DataAccess[];
    try {
      if (action === undefined || action.givenName !== name || !matchesChecked(geometry, action.geometry))
        action = this.#actionToLaunch(kernel, geometry, name);
      accesses = code.loop
        ? checkLoopArguments(code.signature, args)
        : checkArguments(code.signature, args, code.module);
    } catch (error) {
      throw explained(`Cannot launch ${code} at ${this.#where}`, error);
    }
    if (action !== latest) this.#latest = action;
    return new Job(action, accesses, args);
  }

  #actionToLaunch(
    kernel: Kernel,
    geometry: LaunchGeometry,
    name: string | undefined,
  ): GpuLaunch | HostLaunch {
    const checked = checkGeometry(geometry, this.#limits);
    checkCoscheduling(kernel.code, this.#place, checked);
    const Launch = this.#isConfined ? ConfinedLaunch : GpuLaunch;
    const action = isAtGpu(this)
      ? new Launch(this, kernel.code, checked, name)
      : new HostLaunch(this, kernel.code, checked, name);
    if (this.#place) kernel.code.member?.variables.noteLaunchAt(this.#place);
    this.#services.kernels.use(kernel.code);
    this.#launches.set(kernel, action);
    return action;
  }

  jobToRun(list: readonly unknown[], body: Body | ExternalBody): Job {
    const accesses = checkAccessList('run', list);
    if (body instanceof ExternalBody) {
      const { protocol } = body;
      if (!protocol.callNow && !protocol.capturing)
        this.#admission.sink.checkRunsNow(
          `${body}`,
          'Make it with capture: true, or submit it before or after graph.launch()',
        );
      protocol.check?.(this);
    } else {
      if (typeof body !== 'function')
        throw invalid("run's body", 'a function, or a body in C or Python', body);
      if (this.#place) checkSynchronous('At a GPU place, a body', body);
      else accesses.forEach(checkViewable);
    }
    return new Job(this.actionToRun(body), accesses);
  }

  /** For a body that `jobToRun` has checked. */
  actionToRun(body: Body | ExternalBody): Action {
    if (!(body instanceof ExternalBody))
      return isAtGpu(this) ? new GpuBody(this, body) : new HostBody(this, body);
    const { protocol } = body;
    if (!isAtGpu(this)) return new HostCall(this, protocol);
    return protocol.capturing?.actionToRun(this) ?? new LaneCall(this, protocol);
  }

  submitBody(job: Job, body: Body | ExternalBody): Task<unknown> {
    const task = this.submit(job);
    if (body instanceof ExternalBody && task instanceof Job) body.protocol.onSubmitted?.(task);
    else if (!this.#place) expectHostBody(task as Job);
    return task;
  }

  submit(job: Job): Task<unknown> {
    if (this.#isPlainTask(job)) return this.#admission.sink.submitPlainTask(job, this);
    this.check(job);
    return this.admit(job);
  }

  /** Whether a task would pass `check`, and has only this scheduler's written, whole data in its usual place. Most do. */
  #isPlainTask({ accesses }: Job): boolean {
    if (!this.#admission.isOpen || this.#place?.isOpen === false) return false;
    let bytes = 0;
    for (let i = 0; i < accesses.length; i++) {
      const { data, at } = accesses[i] as DataAccess;
      if (data.usableBy !== this.#registry || at !== undefined) return false;
      bytes += data.bytes + ALIGNMENT;
    }
    return this.#isPlain && this.counters.credits > 0 && bytes <= this.mostBytes;
  }

  /** Throws if the job must be refused. It changes nothing. */
  check(job: Job): void {
    const { sink } = this.#admission;
    this.#checkAccesses(job.accesses, sink.needsContents);
    sink.checkRoom(job, this);
  }

  #checkAccesses(accesses: readonly DataAccess[], needsContents: boolean): void {
    this.#admission.checkOpen();
    this.#place?.checkOpen();
    this.scope?.checkOpen();
    let namesDataPlaces = false;
    for (let i = 0; i < accesses.length; i++) {
      const access = accesses[i] as DataAccess;
      checkAccess(this.#registry, access, needsContents);
      if (access.at === undefined) continue;
      this.#checkDataPlace(access, access.at);
      namesDataPlaces = true;
    }
    if (namesDataPlaces) checkOnePlacePerWrite(accesses, this.#dataPlace);
  }

  /** Submits or records a job that has passed `check`. */
  admit(job: Job): Task<unknown> {
    return this.#admission.sink.submitTask(job, this);
  }

  #checkDataPlace({ data }: DataAccess, at: DataPlace): void {
    const refuse = (why: string, code: 'INVALID_ARGUMENT' | 'UNSUPPORTED' = 'INVALID_ARGUMENT') =>
      new ExecPlaceError(code, `Cannot use ${data} in ${at}: ${why}`);
    if (at.kind === 'device' && at !== this.#dataPlace) {
      throw refuse(
        `a task at ${this.#where} cannot reach it. Leave the data place out, and the data is copied over`,
      );
    }
    if (this.#place && at.kind === 'host') {
      const { device } = this.#place;
      const instance = data.whole.coherence.instanceAt(at);
      if (instance?.block.slab.isPageable)
        throw refuse('it was adopted from memory that is not pinned. Leave the data place out');
      if (data.bytes > 0 && !instance?.isAdopted && !limitsOf(device).reachesHost)
        throw refuse(
          `device ${device} cannot use the host's addresses. Leave the data place out`,
          'UNSUPPORTED',
        );
    }
  }

  get #where(): string {
    return this.#place?.toString() ?? 'the host place';
  }

  override toString(): string {
    return `an executor${this.name === undefined ? '' : ` ${show(this.name)}`} at ${this.#where}`;
  }
}

function checkAccessList(call: string, list: readonly unknown[]): DataAccess[] {
  if (!Array.isArray(list)) throw invalid(`${call}'s first argument`, 'an array of accesses', list);
  checkAccessCount(list.length);
  return [...list].map((access: unknown, index) => {
    if (access instanceof DataAccess) return access;
    throw invalid(`${call}'s access ${index}`, 'an access, such as x.read()', access);
  });
}
