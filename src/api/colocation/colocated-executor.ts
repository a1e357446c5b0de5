import { ExecPlaceError } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { Described } from '../../../places/describing.js';
import { checkOptions } from '../../../places/validation.js';
import type { Job } from '../../core/job.js';
import type { LaunchGeometry } from '../../work/kernels/geometry.js';
import type { Kernel } from '../../work/kernels/kernel.js';
import type { ExternalBody } from '../../work/tasks/external-body.js';
import type { Body } from '../../work/tasks/submit-context.js';
import type { ExecutorOptions, Task } from '../../work/tasks/task.js';
import { type SubmitServices, Submitter } from '../executors/submitter.js';
import type { LoopOptions } from '../parallel/parallel-for.js';
import type { ScopeState } from '../submission/scope-state.js';
import { type ContextLayout, precedenceIn, type Role } from './layouts.js';
import type { Monitor } from './monitor.js';

/** What an executor uses of its colocation. */
export interface ExecutorOwner {
  readonly services: SubmitServices;
  readonly place: ContextPlace;
  readonly layouts: readonly ContextLayout[];
  readonly monitor: Monitor;
  checkOpen(): void;
  /** Told of each `warmUp`, with a promise that resolves when that is over. */
  onWarmUp(settled: Promise<unknown>): void;
}

/** The object behind a colocation's `urgent` and `bulk`. Each task goes to the submitter of the layout in use. */
export class ColocatedExecutor extends Described {
  readonly #owner: ExecutorOwner;
  readonly #role: Role;
  readonly #scope: ScopeState | undefined;
  readonly #options: ExecutorOptions;
  /** By layout. Each is made when it is first needed, since a request's scope usually meets only one layout. */
  readonly #submitters: TimedSubmitter[] = [];

  constructor(owner: ExecutorOwner, role: Role, scope?: ScopeState, options: ExecutorOptions = {}) {
    super();
    owner.checkOpen();
    checkOptions("on, with a colocation's executor,", options, ['name', 'signal']);
    this.#owner = owner;
    this.#role = role;
    this.#scope = scope;
    this.#options = { name: options.name, signal: options.signal };
    // This checks the options' values.
    this.#submitterIn(owner.monitor.layout);
  }

  /** The same executor for a scope, or with other options. */
  within(
    services: SubmitServices,
    scope: ScopeState | undefined,
    options: ExecutorOptions | undefined,
  ): ColocatedExecutor {
    if (services.core !== this.#owner.services.core)
      throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot use ${this}: it belongs to another scheduler`);
    return new ColocatedExecutor(this.#owner, this.#role, scope, options);
  }

  launch(kernel: Kernel, geometry: LaunchGeometry, ...args: unknown[]): Task<unknown> {
    return this.#counted(this.#current().launch(kernel, geometry, ...args));
  }

  parallelFor(shape: unknown, args: unknown, body: unknown, options?: LoopOptions): Task<unknown> {
    return this.#counted(this.#current().parallelFor(shape, args, body, options));
  }

  copy(from: unknown, to: unknown): Task<unknown> {
    return this.#counted(this.#current().copy(from, to));
  }

  run(list: readonly unknown[], body: Body | ExternalBody): Task<unknown> {
    return this.#counted(this.#current().run(list, body));
  }

  async warmUp(list: readonly unknown[], body: ExternalBody): Promise<void> {
    const owner = this.#owner;
    owner.checkOpen();
    const submitters = owner.layouts.map((_, layout) => this.#submitterIn(layout));
    const byTenant = new Map(submitters.map((submitter) => [submitter.tenant, submitter]));
    const warmUps = Array.from(byTenant.values(), (submitter) => submitter.warmUp(list, body));
    owner.onWarmUp(Promise.allSettled(warmUps));
    await Promise.all(warmUps);
  }

  #current(): Submitter {
    const owner = this.#owner;
    owner.checkOpen();
    owner.services.admission.sink.checkRunsNow(
      "a colocation's task",
      "A graph's places are fixed, so name one",
    );
    return this.#submitterIn(owner.monitor.layout);
  }

  #submitterIn(index: number): Submitter {
    this.#submitters[index] ??= new TimedSubmitter(
      this.#owner,
      this.#owner.layouts[index] as ContextLayout,
      this.#role,
      this.#scope,
      this.#options,
    );
    return this.#submitters[index];
  }

  #counted(task: Task<unknown>): Task<unknown> {
    this.#owner.monitor.setFor(this.#role, this.#scope).tasks++;
    return task;
  }

  override toString(): string {
    return `the ${this.#role} executor of ${this.#owner}`;
  }
}

/** The submitter of one role in one layout. It shows each of its jobs to the monitor. */
class TimedSubmitter extends Submitter {
  readonly #owner: ExecutorOwner;
  readonly #role: Role;

  constructor(
    owner: ExecutorOwner,
    layout: ContextLayout,
    role: Role,
    scope: ScopeState | undefined,
    options: ExecutorOptions,
  ) {
    super(owner.services, scope, layout[role], { ...options, ...precedenceIn(layout, role) });
    this.#owner = owner;
    this.#role = role;
  }

  /** The whole place's, so that a loop has one geometry, and its reductions one result, in every layout. */
  override get smCount(): number {
    return this.#owner.place.smCount;
  }

  /** It has no fast path, since that would bypass `admit`. */
  override submit(job: Job): Task<unknown> {
    this.check(job);
    return this.admit(job);
  }

  override admit(job: Job): Task<unknown> {
    const set = this.#owner.monitor.setFor(this.#role, this.scope);
    // No recording gets here, so the task is a job.
    const task = super.admit(job) as Job;
    set.add(task);
    return task;
  }
}
