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
import type { ExecutorOptions } from '../executor.js';
import type { Site } from '../issue/station.js';
import { checkArguments } from '../kernels/arguments.js';
import type { KernelCode } from '../kernels/code.js';
import { checkFits, checkGeometry, HOST_LIMITS, type LaunchGeometry } from '../kernels/geometry.js';
import { Kernel } from '../kernels/kernel.js';
import type { Runtime } from '../runtime.js';
import { GpuBodyJob, GpuLaunchJob, type GpuOrigin } from './gpu-jobs.js';
import { HostBodyJob, HostLaunchJob } from './host-jobs.js';
import type { Body, Origin, TaskJob } from './task-job.js';

/** The object behind `Executor`. It refuses bad input before anything changes, and turns the rest into jobs. */
export class Submitter extends Described implements Origin {
  readonly runtime: Runtime;
  readonly name: string | undefined;
  readonly priority: number;
  readonly site: Site | undefined;
  readonly #place: ContextPlace | undefined;
  readonly #dataPlace: DataPlace;
  readonly #limits: LaunchLimits;
  #latestKernel: KernelCode | undefined;

  constructor(runtime: Runtime, place: ContextPlace | undefined, options: ExecutorOptions | undefined) {
    super();
    if (options !== undefined) checkOptions('scheduler.on', options, ['name', 'priority']);
    this.name = options?.name;
    if (this.name !== undefined && typeof this.name !== 'string')
      throw invalid('name', 'a string', this.name);
    this.priority = checkPriority(options?.priority ?? 0);
    this.runtime = runtime;
    this.site = place && runtime.stations.at(place).site(this.priority);
    this.#place = place;
    this.#dataPlace = place?.dataPlace ?? DataPlace.host();
    this.#limits = place ? limitsOf(place.device) : HOST_LIMITS;
  }

  launch(kernel: Kernel, geometry: LaunchGeometry, ...values: unknown[]): TaskJob {
    if (!(kernel instanceof Kernel)) throw invalid("launch's first argument", 'a Kernel', kernel);
    const { code } = kernel;
    let job: TaskJob;
    try {
      const checked = checkGeometry(geometry, this.#limits);
      const accesses = checkArguments(code.signature, values);
      if (this.#place === undefined) {
        code.sourceForHost();
        job = new HostLaunchJob(this, accesses, code, checked, values);
      } else {
        const loaded = code.functionAt(this.#place);
        if (loaded !== undefined) checkFits(checked, loaded);
        job = new GpuLaunchJob(this as GpuOrigin, accesses, code, checked, values, loaded);
      }
    } catch (error) {
      throw explained(`Cannot launch ${code} at ${this.#where}`, error);
    }
    code.checkOpen();
    this.#check(job.accesses);

    if (code !== this.#latestKernel) this.runtime.use(code);
    this.#latestKernel = code;
    return this.#submit(job);
  }

  run(list: readonly unknown[], body: Body): TaskJob {
    if (!Array.isArray(list)) throw invalid("run's first argument", 'an array of accesses', list);
    const accesses = Array.from(list, (access: unknown, index) => {
      if (access instanceof DataAccess) return access;
      throw invalid(`run's access ${index}`, 'an access, such as x.read()', access);
    });
    if (typeof body !== 'function') throw invalid("run's body", 'a function', body);
    if (this.#place) checkSynchronous('At a GPU place, a body', body);
    this.#check(accesses);
    return this.#submit(
      this.#place ? new GpuBodyJob(this as GpuOrigin, accesses, body) : new HostBodyJob(this, accesses, body),
    );
  }

  #check(accesses: readonly DataAccess[]): void {
    this.runtime.checkOpen();
    this.#place?.checkOpen();
    for (let i = 0; i < accesses.length; i++) {
      const access = accesses[i] as DataAccess;
      if (access.data.owner !== this.runtime) {
        const remedy = 'Move its contents over with get() and set()';
        throw new ExecPlaceError(
          'INVALID_ARGUMENT',
          `Cannot use ${access.data}: it belongs to another scheduler. ${remedy}`,
        );
      }
      checkUsable(access.data, access.reads);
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

  #submit(job: TaskJob): TaskJob {
    const { accesses } = job;
    for (let i = 0; i < accesses.length; i++) (accesses[i] as DataAccess).data.isWritten = true;
    job.number = ++this.runtime.stats.tasks;
    this.runtime.sequencer.submit(job);
    return job;
  }

  get #where(): string {
    return this.#place?.toString() ?? 'the host place';
  }

  override toString(): string {
    return `an executor${this.name === undefined ? '' : ` ${show(this.name)}`} at ${this.#where}`;
  }
}
