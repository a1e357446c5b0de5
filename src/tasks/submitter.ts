import type { LaunchLimits } from '../../native/binding.js';
import { ExecPlaceError, explained } from '../../native/errors.js';
import type { ContextPlace } from '../../places/context-place.js';
import { DataPlace } from '../../places/data-place.js';
import { limitsOf } from '../../places/devices.js';
import {
  checkOptions,
  checkPriority,
  checkSynchronous,
  Described,
  invalid,
  show,
} from '../../places/validation.js';
import { checkUsable } from '../data/handles.js';
import { DataAccess } from '../data/state.js';
import type { ExecutorOptions, Task } from '../executor.js';
import type { Site } from '../issue/station.js';
import { checkArguments } from '../kernels/arguments.js';
import { checkGeometry, HOST_LIMITS, isSameGeometry, type LaunchGeometry } from '../kernels/geometry.js';
import { Kernel } from '../kernels/kernel.js';
import { Job, type Tally } from '../order/job.js';
import type { Runtime } from '../runtime.js';
import { GpuBody, GpuLaunch, type GpuOrigin } from './gpu-actions.js';
import { checkViewable, HostBody, HostLaunch } from './host-actions.js';
import type { Body, Origin } from './task-action.js';

/** The object behind `Executor`. It refuses bad input before anything changes, and turns the rest into jobs. */
export class Submitter extends Described implements Origin {
  readonly runtime: Runtime;
  readonly name: string | undefined;
  readonly priority: number;
  readonly site: Site | undefined;
  readonly tally: Tally;
  readonly #place: ContextPlace | undefined;
  readonly #dataPlace: DataPlace;
  readonly #limits: LaunchLimits;
  /** Loops repeat their launches, so each kernel's latest one is kept, with its geometry checked. */
  readonly #launches = new WeakMap<Kernel, GpuLaunch | HostLaunch>();
  #latest: GpuLaunch | HostLaunch | undefined;

  constructor(runtime: Runtime, place: ContextPlace | undefined, options: ExecutorOptions) {
    super();
    checkOptions('scheduler.on', options, ['name', 'priority']);
    this.name = options.name;
    if (this.name !== undefined && typeof this.name !== 'string')
      throw invalid('name', 'a string', this.name);
    this.priority = checkPriority(options.priority ?? 0);
    this.runtime = runtime;
    this.site = place && runtime.stations.at(place).site(this.priority);
    this.tally = this.site?.station ?? runtime.hostTally;
    this.#place = place;
    this.#dataPlace = place?.dataPlace ?? DataPlace.host();
    this.#limits = place ? limitsOf(place.device) : HOST_LIMITS;
  }

  launch(kernel: Kernel, geometry: LaunchGeometry, ...values: unknown[]): Task<unknown> {
    const latest = this.#latest;
    let launch = latest !== undefined && latest.code === kernel?.code ? latest : this.#launches.get(kernel);
    if (launch === undefined && !(kernel instanceof Kernel))
      throw invalid("launch's first argument", 'a Kernel', kernel);
    const code = kernel.code.checkOpen();
    let accesses: DataAccess[];
    try {
      if (launch === undefined || !isSameGeometry(geometry, launch.geometry))
        launch = this.#newLaunch(kernel, geometry);
      accesses = checkArguments(code.signature, values);
    } catch (error) {
      throw explained(`Cannot launch ${code} at ${this.#where}`, error);
    }
    if (launch !== latest) this.#latest = launch;
    return this.#submit(new Job(launch, accesses, values));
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

  run(list: readonly unknown[], body: Body): Task<unknown> {
    if (!Array.isArray(list)) throw invalid("run's first argument", 'an array of accesses', list);
    const accesses = Array.from(list, (access: unknown, index) => {
      if (access instanceof DataAccess) return access;
      throw invalid(`run's access ${index}`, 'an access, such as x.read()', access);
    });
    if (typeof body !== 'function') throw invalid("run's body", 'a function', body);
    if (this.#place) checkSynchronous('At a GPU place, a body', body);
    else accesses.forEach(checkViewable);
    const action = this.#place ? new GpuBody(this as GpuOrigin, body) : new HostBody(this, body);
    return this.#submit(new Job(action, accesses));
  }

  #submit(job: Job): Task<unknown> {
    const { accesses } = job;
    const { runtime } = this;
    runtime.checkOpen();
    this.#place?.checkOpen();
    if (runtime.recording !== undefined) {
      this.#checkAccesses(job, false);
      return runtime.recording.add(job);
    }
    for (let i = 0; i < accesses.length; i++) {
      const { data, at } = accesses[i] as DataAccess;
      if (data.usableBy === runtime && at === undefined) continue;
      this.#admit(job);
      break;
    }
    job.number = ++runtime.stats.tasks;
    runtime.sequencer.submit(job);
    return job;
  }

  /** For jobs with anything but written, open data of this scheduler, in its usual place. */
  #admit(job: Job): void {
    this.#checkAccesses(job, true);
    for (const { data, at } of job.accesses) {
      data.markWritten();
      job.namesDataPlace ||= at !== undefined;
    }
  }

  #checkAccesses({ accesses }: Job, needsContents: boolean): void {
    for (const access of accesses) {
      if (access.data.owner !== this.runtime) throw notOurs(access);
      checkUsable(access.data, needsContents && access.reads);
      if (access.at !== undefined) this.#checkDataPlace(access, access.at, accesses);
    }
  }

  #checkDataPlace(access: DataAccess, at: DataPlace, all: readonly DataAccess[]): void {
    const refuse = (why: string) =>
      new ExecPlaceError('INVALID_ARGUMENT', `Cannot use ${access.data} in ${at}: ${why}`);
    if (at.kind === 'device' && at !== this.#dataPlace) {
      throw refuse(
        `a task at ${this.#where} cannot reach it. Leave the data place out, and the data is copied over`,
      );
    }
    for (const other of all) {
      const otherAt = other.at ?? this.#dataPlace;
      if (other.data !== access.data || otherAt === at || !(access.writes || other.writes)) continue;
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

function notOurs({ data }: DataAccess): ExecPlaceError {
  const remedy = 'Move its contents over with get() and set()';
  return new ExecPlaceError(
    'INVALID_ARGUMENT',
    `Cannot use ${data}: it belongs to another scheduler. ${remedy}`,
  );
}
