// Turns one `parallelFor` into ordinary launches: one for each run of rows, and one that finishes its reductions.
import { ExecPlaceError } from '../../../native/errors.js';
import { checkText } from '../../../places/validation.js';
import type { Element } from '../../core/data/element-types.js';
import { DataAccess, type DataState, hiddenData } from '../../core/data/logical-data.js';
import { Job } from '../../core/job.js';
import type { LaunchGeometry } from '../../work/kernels/geometry.js';
import type { Kernel } from '../../work/kernels/kernel.js';
import { together } from '../../work/tasks/task-group.js';
import type { Task } from '../executors/executor.js';
import type { Submitter } from '../executors/submitter.js';
import { partsOf } from '../handles/tiles.js';
import type { Runtime } from '../runtime.js';
import { type Binding, checkBindings, checkLoopShape, rowLengthOf } from './bindings.js';
import { BoundsCheck } from './bounds-check.js';
import { type Blocks, blocksFor, deal, type Run, threadsAt } from './shares.js';
import { type Form, finishOf, KERNEL_NAME, type Portion, sourceOf, traitsOf, valuesOf } from './source.js';

/** A job that is yet to be checked and admitted. */
export interface Offer {
  readonly submitter: Submitter;
  readonly job: Job;
}

/** A place, or a choice of places. */
export interface Launcher {
  /** Undefined at the host. */
  readonly smCount: number | undefined;
  offerLaunch(kernel: Kernel, geometry: LaunchGeometry, values: unknown[]): Offer;
}

/** The places that share a loop, and how many times round they are dealt its rows. */
export interface Team {
  readonly runtime: Runtime;
  readonly launchers: readonly Launcher[];
  readonly rounds: number;
}

type Reducing = Extract<Binding, { kind: 'reduction' }>;

interface Launch extends Offer {
  readonly kernel: Kernel;
  readonly check: BoundsCheck | undefined;
}

export function parallelFor(team: Team, shape: unknown, args: unknown, body: unknown): Task<unknown> {
  const { runtime, launchers } = team;
  const form = {
    shape: checkLoopShape(shape),
    bindings: checkBindings(args),
    body: checkText("parallelFor's body", body, true),
    threads: threadsAt(launchers[0]?.smCount),
    checksBounds: runtime.singleFile !== undefined,
  };
  runtime.checkOpen();
  if (launchers.length > 1) checkShareable(form);
  return new Loop(team, form).submit();
}

function checkShareable({ shape: [rows], bindings }: Form): void {
  for (const binding of rows === undefined ? [] : bindings) {
    if (binding.kind !== 'data' || !binding.access.writes || binding.access.data.shape[0] === rows) continue;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `Cannot write ${binding.access.data} in a grid: the places share the loop's ${rows} rows, so it must have as many`,
    );
  }
}

/**
 * The last task finishes the reductions, and is skipped if another fails. Once any has run it counts as started too, so
 * that `keepOnSkip` does not keep an old total.
 */
function startTogether(tasks: readonly Task<unknown>[]): void {
  const finish = tasks.at(-1);
  if (!(finish instanceof Job && finish.accesses.some(({ data }) => data.keepOnSkip))) return;
  for (const job of tasks as Job[]) {
    job.whenDecided(() => {
      if (job.hasStarted || job.mark) finish.hasStarted = true;
    });
  }
}

class Loop {
  readonly #team: Team;
  readonly #form: Form;
  readonly #runs: readonly Run[];
  readonly #launches: Launch[] = [];
  /** For each reduction, its blocks' results. */
  readonly #partials: DataState[] = [];

  constructor(team: Team, form: Form) {
    const { runtime, launchers, rounds } = team;
    const { shape, bindings } = form;
    this.#team = team;
    this.#form = form;
    const weights = launchers.map(({ smCount }) => smCount ?? 1);
    this.#runs = deal(shape[0] ?? 1, weights, launchers.length > 1 ? rounds : 1);

    const reductions = bindings.filter((binding) => binding.kind === 'reduction');
    const blocksOfRuns = this.#runs.map(({ owner, firstRow, endRow }) =>
      blocksFor((endRow - firstRow) * rowLengthOf(shape), launchers[owner]?.smCount, reductions.length > 0),
    );
    const edges = [0];
    for (const { count } of blocksOfRuns) edges.push((edges.at(-1) as number) + count);
    const total = edges.at(-1) as number;
    if (total > 1) this.#partials = reductions.map(({ element }) => hiddenData(runtime, element, total));

    const isShared = this.#runs.length > 1;
    const byRun = this.#partials.map((data) => (isShared ? partsOf(runtime, data, edges, true) : [data]));
    this.#runs.forEach(({ owner, firstRow, endRow }, index) => {
      const partials = reductions.map(({ access }, which) => {
        const part = byRun[which]?.[index];
        return part ? new DataAccess(part, 'write', undefined) : access;
      });
      const blocks = blocksOfRuns[index] as Blocks;
      this.#add(form, owner, { firstRow, endRow, blocks, isShared, partials });
    });
    if (this.#partials.length > 0) this.#addFinish(reductions, total);
  }

  /** A loop of one block over the partial results, at the place of the last rows. */
  #addFinish(reductions: readonly Reducing[], count: number): void {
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
      const access = new DataAccess(data, 'read', undefined);
      bindings.push({
        name: names[bindings.length] as string,
        kind: 'data',
        element: data.element as Element,
        access,
      });
    }
    const form = { shape: [count], bindings, body, threads: this.#form.threads, checksBounds: false };
    this.#add(form, (this.#runs.at(-1) as Run).owner, {
      firstRow: 0,
      endRow: count,
      blocks: { count: 1, each: count },
      isShared: false,
      partials: reductions.map(({ access }) => access),
    });
  }

  #add(form: Form, owner: number, portion: Portion): void {
    const { runtime, launchers } = this.#team;
    const kernel = runtime.generatedKernels.find(KERNEL_NAME, form.body, traitsOf(form), () =>
      sourceOf(form),
    );
    const check = form.checksBounds ? new BoundsCheck(runtime, form.bindings) : undefined;
    const geometry = { grid: portion.blocks.count, block: form.threads };
    const values = valuesOf(form, portion, check?.report);
    for (const binding of this.#form.bindings) {
      if (binding.kind === 'token') values.push(this.#tokenAccess(binding.access));
    }
    const { submitter, job } = (launchers[owner] as Launcher).offerLaunch(kernel, geometry, values);
    this.#launches.push({ submitter, job, kernel, check });
  }

  /** Every launch has the loop's tokens. Only the first may discard what poisons one, or it could be the loop's own failure. */
  #tokenAccess(access: DataAccess): DataAccess {
    if (access.reads || this.#launches.length === 0) return access;
    return new DataAccess(access.data, 'readWrite', access.at, access.handle);
  }

  /** All of the launches, or none. */
  submit(): Task<unknown> {
    const { runtime } = this.#team;
    for (const { submitter, job } of this.#launches) submitter.check(job);
    const jobs = this.#runs.length > 1 ? this.#narrowed() : [];

    const tasks: Task<unknown>[] = [];
    for (const [index, { submitter, job, kernel, check }] of this.#launches.entries()) {
      const task = submitter.admit(jobs[index] ?? job);
      tasks.push(task);
      // Now, so that the loops of a chain compile side by side.
      kernel.code.startPreparing(submitter.site?.station.place);
      if (check) tasks.push(...check.follow(task, submitter.scope));
    }
    if (this.#partials.length > 0) startTogether(tasks);
    for (const data of this.#partials) runtime.closeData(data);
    return together(tasks);
  }

  /** The runs' jobs, each writing only its own rows. Their kernels still get the whole, which `i` indexes. */
  #narrowed(): Job[] {
    const { runtime } = this.#team;
    const edges = [0, ...this.#runs.map(({ endRow }) => endRow)];
    const parts = new Map<DataAccess, DataState[]>();
    for (const binding of this.#form.bindings) {
      if (binding.kind === 'data' && binding.access.writes)
        parts.set(binding.access, partsOf(runtime, binding.access.data, edges));
    }
    return this.#launches.slice(0, this.#runs.length).map(({ job: { action, accesses, values } }, index) => {
      const narrow = (access: DataAccess) => {
        const part = parts.get(access)?.[index];
        return part ? new DataAccess(part, access.mode, access.at, access.handle) : access;
      };
      return new Job(action, accesses.map(narrow), values);
    });
  }
}
