// Turns one `parallelFor` into ordinary launches: one for each range of rows, and one that finishes its reductions.
import { ExecPlaceError } from '../../../native/errors.js';
import { checkText } from '../../../places/validation.js';
import type { Element } from '../../core/data/element-types.js';
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import { Job } from '../../core/job.js';
import type { LaunchGeometry } from '../../work/kernels/geometry.js';
import type { Kernel } from '../../work/kernels/kernel.js';
import type { KernelRegistry } from '../../work/kernels/kernel-registry.js';
import { finishOf, KERNEL_NAME, sourceOf } from '../../work/loops/source.js';
import {
  type Blocks,
  blocksFor,
  divideRows,
  type RowRange,
  stepsFor,
  threadsAt,
} from '../../work/loops/work-division.js';
import type { Task } from '../../work/tasks/task.js';
import { together } from '../../work/tasks/task-group.js';
import { partsOf, partsOfUnused, type TileServices } from '../handles/tiles.js';
import type { TaskContext } from '../submission/sink.js';
import { type Binding, checkBindings, checkLoopShape, rowLengthOf } from './bindings.js';
import { BoundsCheck, type BoundsCheckServices } from './bounds-check.js';
import { argumentsOf, type LoopCall, type LoopChunk, specOf, traitsOf } from './loop-call.js';
import { loopNameOf } from './loop-name.js';
import { checkLoopOptions } from './loop-options.js';
import type { LoopOptions } from './parallel-for.js';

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
export interface Launcher {
  /** Undefined at the host. */
  readonly smCount: number | undefined;
  readonly isPreemptible: boolean;
  prepareLaunch(
    kernel: Kernel,
    geometry: LaunchGeometry,
    args: unknown[],
    name: string | undefined,
  ): PreparedLaunch;
}

/** The places that share a loop's rows. Each gets one range of rows in each round. */
export interface LoopPlaces {
  readonly launchers: readonly Launcher[];
  readonly rounds: number;
}

type ReductionBinding = Extract<Binding, { kind: 'reduction' }>;

interface Launch extends PreparedLaunch {
  readonly kernel: Kernel;
  readonly check: BoundsCheck | undefined;
}

export function parallelFor(
  services: LoopServices,
  places: LoopPlaces,
  shape: unknown,
  args: unknown,
  body: unknown,
  options: LoopOptions | undefined,
): Task<unknown> {
  const { launchers } = places;
  const { preamble, headers, name } = checkLoopOptions(options);
  const call = {
    shape: checkLoopShape(shape),
    bindings: checkBindings(args),
    body: checkText("parallelFor's body", body, true),
    preamble,
    headers,
    name,
    threads: threadsAt(launchers[0]?.smCount),
    checksBounds: services.isDebug,
  };
  services.admission.checkOpen();
  if (launchers.length > 1) checkShareable(call);
  return new Loop(services, places, call).submit();
}

function checkShareable({ shape: [rows], bindings }: LoopCall): void {
  for (const binding of rows === undefined ? [] : bindings) {
    if (binding.kind !== 'data' || !binding.access.writes || binding.access.data.shape[0] === rows) continue;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `Cannot write ${binding.access.data} in a grid: the places share the loop's ${rows} rows, so it must have as many`,
    );
  }
}

class Loop {
  readonly #services: LoopServices;
  readonly #launchers: readonly Launcher[];
  readonly #call: LoopCall;
  readonly #ranges: readonly RowRange[];
  readonly #launches: Launch[] = [];
  /** For each reduction, hidden data with one result for each block. A loop of one block needs none. */
  readonly #partials: LogicalData[] = [];
  readonly #carries: LogicalData[] = [];

  constructor(services: LoopServices, { launchers, rounds }: LoopPlaces, call: LoopCall) {
    const { shape, bindings } = call;
    this.#services = services;
    this.#launchers = launchers;
    this.#call = call;
    const weights = launchers.map(({ smCount }) => smCount ?? 1);
    this.#ranges = divideRows(shape[0] ?? 1, weights, launchers.length > 1 ? rounds : 1);

    const reductions = bindings.filter((binding) => binding.kind === 'reduction');
    const blocksOfRanges = this.#ranges.map(({ owner, firstRow, endRow }) =>
      blocksFor((endRow - firstRow) * rowLengthOf(shape), launchers[owner]?.smCount, reductions.length > 0),
    );
    const edges = [0];
    for (const { count } of blocksOfRanges) edges.push((edges.at(-1) as number) + count);
    const total = edges.at(-1) as number;
    if (total > 1)
      this.#partials = reductions.map(({ element }) => services.registry.createHidden(element, total));

    const isShared = this.#ranges.length > 1;
    const byRange = this.#partials.map((data) => (isShared ? partsOfUnused(data, edges) : [data]));
    this.#ranges.forEach(({ owner, firstRow, endRow }, index) => {
      const partials = reductions.map(({ access }, which) => {
        const part = byRange[which]?.[index];
        return part ? new DataAccess(part, 'write') : access;
      });
      const blocks = blocksOfRanges[index] as Blocks;
      const { isPreemptible, smCount } = launchers[owner] as Launcher;
      const steps = isPreemptible && smCount ? stepsFor(blocks, smCount) : undefined;
      const carries =
        steps?.kind === 'round' ? reductions.map(({ element }) => this.#newCarry(element, blocks)) : [];
      this.#add(call, owner, { firstRow, endRow, blocks, isShared, partials, steps, carries });
    });
    if (this.#partials.length > 0) this.#addFinish(reductions, total);
  }

  #newCarry(element: Element, blocks: Blocks): DataAccess {
    const data = this.#services.registry.createHidden(element, blocks.count * this.#call.threads);
    this.#carries.push(data);
    return new DataAccess(data, 'write');
  }

  /** Adds a loop of one block that combines the partial results. It runs at the place that has the last rows. */
  #addFinish(reductions: readonly ReductionBinding[], count: number): void {
    const { body, names } = finishOf(reductions.length);
    const bindings = reductions.map(
      ({ kind, element, access, combiner }, at): Binding => ({
        name: names[at] as string,
        kind,
        element,
        access,
        combiner,
      }),
    );
    for (const data of this.#partials) {
      bindings.push({
        name: names[bindings.length] as string,
        kind: 'data',
        element: data.element as Element,
        access: new DataAccess(data, 'read'),
      });
    }
    const call: LoopCall = {
      ...this.#call,
      shape: [count],
      bindings,
      body,
      checksBounds: false,
      isFinish: true,
    };
    this.#add(call, (this.#ranges.at(-1) as RowRange).owner, {
      firstRow: 0,
      endRow: count,
      blocks: { count: 1, each: count },
      isShared: false,
      partials: reductions.map(({ access }) => access),
      steps: undefined,
      carries: [],
    });
  }

  #add(call: LoopCall, launcher: number, chunk: LoopChunk): void {
    const { generated } = this.#services.kernels;
    const loop = this.#call;
    // The launch that finishes a loop's reductions has that loop's name, so its kernel is one of that loop's variants.
    const traits = call === loop ? traitsOf(loop) : [...traitsOf(loop), ...traitsOf(call)];
    traits.push(chunk.steps?.kind);
    const kernel = generated.find(KERNEL_NAME, loop.body, traits, () => ({
      ...sourceOf(specOf(call, chunk)),
      title: loopNameOf(loop),
    }));
    const check = call.checksBounds ? new BoundsCheck(this.#services, call.bindings) : undefined;
    const geometry = { grid: chunk.blocks.count, block: call.threads };
    const args = argumentsOf(call, chunk, check?.report);
    for (const binding of this.#call.bindings) {
      if (binding.kind === 'token') args.push(this.#tokenAccess(binding.access));
    }
    const { submitter, job } = (this.#launchers[launcher] as Launcher).prepareLaunch(
      kernel,
      geometry,
      args,
      loop.name,
    );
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
    const jobs = this.#ranges.length > 1 ? this.#jobsWritingOwnRows() : [];

    const tasks: Task<unknown>[] = [];
    for (const [index, { submitter, job, kernel, check }] of this.#launches.entries()) {
      const task = submitter.admit(jobs[index] ?? job);
      tasks.push(task);
      // Compiling starts now and not when the job is ready, so that the loops of a chain compile side by side.
      kernel.code.startPreparing(submitter.tenant?.place);
      if (check) tasks.push(...check.follow(task, submitter));
    }
    // If one launch fails after another has run, the finish is skipped. `keepOnSkip` must not keep an old total then.
    const finish = this.#partials.length > 0 ? tasks.at(-1) : undefined;
    if (finish instanceof Job && finish.accesses.some(({ data }) => data.keepOnSkip))
      finish.finishGroup(tasks as Job[]);
    for (const data of this.#partials) this.#services.registry.close(data);
    for (const data of this.#carries) this.#services.registry.close(data);
    return together(tasks);
  }

  /** The ranges' jobs, each ordered as a writer of its own rows only. Their kernels still get the whole, which `i` indexes. */
  #jobsWritingOwnRows(): Job[] {
    const edges = [0, ...this.#ranges.map(({ endRow }) => endRow)];
    const parts = new Map<DataAccess, LogicalData[]>();
    for (const binding of this.#call.bindings) {
      if (binding.kind === 'data' && binding.access.writes)
        parts.set(binding.access, partsOf(this.#services, binding.access.data, edges));
    }
    return this.#launches.slice(0, this.#ranges.length).map(({ job }, index) => {
      const toOwnRows = (access: DataAccess) => {
        const part = parts.get(access)?.[index];
        return part ? new DataAccess(part, access.mode, access.at, access.handle) : access;
      };
      return job.with(job.action, job.accesses.map(toOwnRows));
    });
  }
}
