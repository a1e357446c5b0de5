// Turns one `parallelFor` into ordinary launches: one for each range of rows, and one that finishes its reductions.
import type { Element } from '../../core/data/element-types.js';
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import { Job } from '../../core/job.js';
import type { LaunchGeometry } from '../../work/kernels/geometry.js';
import type { Kernel } from '../../work/kernels/kernel.js';
import type { KernelRegistry } from '../../work/kernels/kernel-registry.js';
import type { Task } from '../../work/tasks/task.js';
import { together } from '../../work/tasks/task-group.js';
import { partsOf, partsOfUnused, type TileServices } from '../handles/tiles.js';
import type { TaskContext } from '../submission/sink.js';
import { type Binding, bind } from './bindings.js';
import { BoundsCheck, type BoundsCheckServices } from './bounds-check.js';
import { argumentsOf, type LoopCall, type LoopLaunch, type Scratch } from './loop-call.js';
import type { LoopPlan, PlaceTraits } from './loop-plan.js';

export interface LoopServices extends TileServices, BoundsCheckServices {
  readonly core: TileServices['core'] & BoundsCheckServices['core'];
  readonly kernels: KernelRegistry;
  readonly isDebug: boolean;
}

/** What a loop uses of a `Submitter`. */
interface TaskSubmitter extends TaskContext {
  check(job: Job): void;
  admit(job: Job): Task<unknown>;
  submit(job: Job): Task<unknown>;
}

/** A launch's job, which its submitter has yet to check and admit. */
export interface PreparedLaunch {
  readonly submitter: TaskSubmitter;
  readonly job: Job;
}

/** A place, or a choice of places. */
export interface Launcher extends PlaceTraits {
  prepareLaunch(
    kernel: Kernel,
    geometry: LaunchGeometry,
    args: unknown[],
    name: string | undefined,
  ): PreparedLaunch;
}

interface Launch extends PreparedLaunch {
  readonly kernel: Kernel;
  readonly check: BoundsCheck | undefined;
}

const NONE: readonly DataAccess[] = [];

const NO_SCRATCH: Scratch = { partials: NONE, carries: NONE, report: undefined };

export function submitLoop(
  services: LoopServices,
  launchers: readonly Launcher[],
  plan: LoopPlan,
  call: LoopCall,
): Task<unknown> {
  if (!plan.isSimple) return new Loop(services, launchers, plan, call).submit();
  const launch = plan.ranges[0] as LoopLaunch;
  const { kernel, geometry, owner } = launch;
  const args = argumentsOf(launch, call.bindings, NO_SCRATCH);
  const { submitter, job } = (launchers[owner] as Launcher).prepareLaunch(kernel, geometry, args, call.name);
  const task = submitter.submit(job);
  startCompiling(kernel, submitter);
  return task;
}

/** That starts now and not when the job is ready, so that the loops of a chain compile side by side. */
function startCompiling({ code }: Kernel, { tenant }: TaskSubmitter): void {
  code.startPreparing(tenant?.place);
}

/** A call with several launches, or with tokens or hidden data. */
class Loop {
  readonly #services: LoopServices;
  readonly #launchers: readonly Launcher[];
  readonly #plan: LoopPlan;
  readonly #call: LoopCall;
  readonly #launches: Launch[] = [];
  /** Its partial results and carries, which it closes after its launches. */
  readonly #hidden: LogicalData[] = [];

  constructor(services: LoopServices, launchers: readonly Launcher[], plan: LoopPlan, call: LoopCall) {
    this.#services = services;
    this.#launchers = launchers;
    this.#plan = plan;
    this.#call = call;
    if (plan.finish) this.#addWithFinish(plan.finish);
    else for (const range of plan.ranges) this.#add(range, call.bindings, NONE);
  }

  #addWithFinish(finish: LoopLaunch): void {
    const { ranges, blockEdges } = this.#plan;
    const { bindings } = this.#call;
    const totals = reductionsOf(bindings);
    const partials = totals.map((total) => this.#newHidden(total, finish.endRow));
    const byRange = partials.map((data) => (ranges.length > 1 ? partsOfUnused(data, blockEdges) : [data]));
    ranges.forEach((range, index) => {
      const own = byRange.map((parts) => new DataAccess(parts[index] as LogicalData, 'write'));
      this.#add(range, bindings, own);
    });
    const inputs = partials.map((data) => bind('', new DataAccess(data, 'read')));
    this.#add(finish, [...totals, ...inputs], NONE);
  }

  #newHidden({ element }: Binding, length: number): LogicalData {
    const data = this.#services.registry.createHidden(element as Element, length);
    this.#hidden.push(data);
    return data;
  }

  #newCarries({ blocks }: LoopLaunch): DataAccess[] {
    const length = blocks.count * this.#plan.spec.threads;
    return reductionsOf(this.#call.bindings).map(
      (total) => new DataAccess(this.#newHidden(total, length), 'write'),
    );
  }

  #add(launch: LoopLaunch, bindings: readonly Binding[], partials: readonly DataAccess[]): void {
    const { kernel, geometry, owner, steps } = launch;
    const carries = steps?.kind === 'round' ? this.#newCarries(launch) : NONE;
    const check = kernel.code.loop?.checksBounds ? new BoundsCheck(this.#services, bindings) : undefined;
    const args = argumentsOf(launch, bindings, { partials, carries, report: check?.report });
    for (const binding of this.#call.bindings) {
      if (binding.kind === 'token') args.push(this.#tokenAccess(binding.access as DataAccess));
    }
    const launcher = this.#launchers[owner] as Launcher;
    const { submitter, job } = launcher.prepareLaunch(kernel, geometry, args, this.#call.name);
    this.#launches.push({ submitter, job, kernel, check });
  }

  /**
   * Every launch gets the loop's tokens. A `write()` clears a token's poison, so only the first launch keeps that mode:
   * for a later one, the poison could be this loop's own failure.
   */
  #tokenAccess(access: DataAccess): DataAccess {
    if (access.reads || this.#launches.length === 0) return access;
    return new DataAccess(access.data, 'readWrite', access.at, access.handle);
  }

  /** Submits all of the launches, or throws and submits none. */
  submit(): Task<unknown> {
    for (const { submitter, job } of this.#launches) submitter.check(job);
    const jobs = this.#plan.ranges.length > 1 ? this.#jobsWritingOwnRows() : [];

    const tasks: Task<unknown>[] = [];
    for (const [index, { submitter, job, kernel, check }] of this.#launches.entries()) {
      const task = submitter.admit(jobs[index] ?? job);
      tasks.push(task);
      startCompiling(kernel, submitter);
      if (check) tasks.push(...check.follow(task, submitter));
    }
    // If one launch fails after another has run, the finish is skipped. `keepOnSkip` must not keep an old total then.
    const finish = this.#plan.finish ? tasks.at(-1) : undefined;
    if (finish instanceof Job && finish.accesses.some(({ data }) => data.keepOnSkip))
      finish.finishGroup(tasks as Job[]);
    for (const data of this.#hidden) this.#services.registry.close(data);
    return together(tasks);
  }

  /** The ranges' jobs, each ordered as a writer of its own rows only. Their kernels still get the whole, which `i` indexes. */
  #jobsWritingOwnRows(): Job[] {
    const edges = [0, ...this.#plan.ranges.map(({ endRow }) => endRow)];
    const parts = new Map<DataAccess, LogicalData[]>();
    for (const { kind, access } of this.#call.bindings) {
      if (kind === 'data' && access?.writes) parts.set(access, partsOf(this.#services, access.data, edges));
    }
    return this.#launches.slice(0, this.#plan.ranges.length).map(({ job }, index) => {
      const toOwnRows = (access: DataAccess) => {
        const part = parts.get(access)?.[index];
        return part ? new DataAccess(part, access.mode, access.at, access.handle) : access;
      };
      return job.with(job.action, job.accesses.map(toOwnRows));
    });
  }
}

const reductionsOf = (bindings: readonly Binding[]) =>
  bindings.filter((binding) => binding.kind === 'reduction');
