// Fuses a recording's loops, and unrolls a loop on the device that has nothing else.
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import type { KernelLaunch } from '../../core/launch.js';
import type { FusedKernel, FusedKernels } from '../../work/fusion/fused-kernels.js';
import type { Guard } from '../../work/fusion/fused-source.js';
import { argumentsOf, Fusion } from '../../work/fusion/fusion.js';
import { type Group, groupsOf } from '../../work/fusion/groups.js';
import { isPlainLoop, type Stage, stageOf } from '../../work/fusion/stage.js';
import { KernelDescriptor } from '../../work/kernels/kernel-descriptor.js';
import type { RecordedTask, Recorder, Step } from './recorder.js';
import type { Steering } from './repetition.js';

/** A round of a loop on the device costs as much as three small kernels. Each iteration past its end costs half of one each. */
const MOST_ITERATIONS = Number(process.env.X_UNROLL ?? 8);
const MOST_UNROLLED_NODES = Number(process.env.X_NODES ?? 64);

/** How long a recording waits for a moment at which loading a kernel stalls no other tenant. */
const PATIENCE_MS = 100;

/** A recording's steps, with a launch of a fused kernel in place of each group of loops. */
export class FusedSteps {
  /** Those of one iteration. */
  readonly steps: Step[];
  /** Those of one round. */
  readonly unrolled: Step[];
  readonly #kernels: FusedKernels;
  readonly #recorder: Recorder;
  readonly #needed: [FusedKernel, KernelLaunch][] = [];
  /** The steps that use each data, or any view of it. */
  readonly #users = new Map<LogicalData, object[]>();
  #lacksKernel = false;

  constructor(kernels: FusedKernels, recorder: Recorder, steering: Steering | undefined) {
    this.#kernels = kernels;
    this.#recorder = recorder;
    for (const step of recorder.steps) {
      if (step.kind === 'task') for (const { data } of step.job.accesses) this.#noteUse(data, step.job);
      else this.#noteUse(step.target, step);
    }
    if (steering?.flag) this.#noteUse(steering.flag.data, steering);

    const items = groupSteps(recorder.steps);
    const iterations = steering ? iterationsPerRound(items, steering) : 1;
    const copies = items.map((item, at) => {
      if ('kind' in item) return [item.step];
      if (iterations > 1) return this.#guardedTasks(item.group, steering as Steering, at === 0, iterations);
      return item.group.stages.length > 1 ? this.#tasks(item.group, undefined, [[]]) : [item.first];
    });
    this.steps = copies.map(([first]) => first as Step);
    this.unrolled = Array.from({ length: iterations }, (_, at) =>
      copies.map((each) => each[at] as Step),
    ).flat();
  }

  get iterations(): number {
    return this.unrolled.length / this.steps.length;
  }

  /** Whether it needs any fused kernels, and there was room for all of them. */
  get hasKernels(): boolean {
    return !this.#lacksKernel && this.#needed.length > 0;
  }

  /** Resolves to whether they are all loaded. If not, the recording runs as it was made. */
  async load(): Promise<boolean> {
    const loads = this.#needed.map(
      async ([kernel, launch]) => (await kernel.load(launch.tenant, PATIENCE_MS)) && launch.isReplayable,
    );
    return (await Promise.all(loads)).every(Boolean);
  }

  #noteUse({ whole }: LogicalData, user: object): void {
    const users = this.#users.get(whole) ?? [];
    users.push(user);
    this.#users.set(whole, users);
  }

  /** The first kernel of each iteration tests the flag, and lowers the count of iterations if it is zero. */
  #guardedTasks(
    group: Group,
    { left, flag }: Steering,
    isFirst: boolean,
    iterations: number,
  ): RecordedTask[] {
    const tested = isFirst ? flag : undefined;
    const accesses = tested ? [new DataAccess(left, 'readWrite'), tested] : [new DataAccess(left, 'read')];
    const args = Array.from({ length: iterations }, (_, iteration) => [iteration, ...accesses]);
    return this.#tasks(group, { flag: tested?.data.element }, args);
  }

  /** A task for each list of the guard's arguments. */
  #tasks(group: Group, guard: Guard | undefined, guardArguments: readonly unknown[][]): RecordedTask[] {
    const jobs = group.stages.map(({ job }) => job);
    const isTemporary = ({ data, reads }: DataAccess) => {
      const users = this.#users.get(data) ?? [];
      const isLocal = !data.tiling && users.every((user) => (jobs as object[]).includes(user));
      return isLocal && !reads && this.#recorder.temporaries.has(data);
    };
    const accesses = jobs.flatMap(({ declared }) => declared);
    const firstAccesses = accesses.filter(
      (access) => access === accesses.find(({ data }) => data === access.data),
    );
    const fusion = new Fusion(
      group,
      new Set(firstAccesses.filter(isTemporary).map(({ data }) => data)),
      new Set(),
      guard,
    );
    const kernel = this.#kernels.obtain(fusion);
    if (!kernel) {
      this.#lacksKernel = true;
      return [];
    }

    const { tenant, priority, geometry } = group.lead.launch;
    const launch = new KernelDescriptor(
      kernel.code.name,
      tenant,
      priority,
      kernel.code,
      geometry,
      jobs.length,
    );
    this.#needed.push([kernel, launch]);
    return guardArguments.map((own) => {
      const all = [...fusion.accessesOf(jobs), ...own.filter((value) => value instanceof DataAccess)];
      const args = argumentsOf(kernel.origins, jobs, [0, ...own]);
      return { kind: 'task', launch, job: { accesses: all, declared: all, args } };
    });
  }
}

type Item = { readonly kind: 'other'; readonly step: Step } | { readonly group: Group; readonly first: Step };

function groupSteps(steps: readonly Step[]): Item[] {
  const items: Item[] = [];
  let run: Stage[] = [];
  const endRun = () => {
    for (const group of groupsOf(run)) {
      const { launch, job } = group.lead;
      items.push({ group, first: { kind: 'task', launch, job } });
    }
    run = [];
  };
  for (const step of steps) {
    const isLoop = step.kind === 'task' && step.job.accesses.every(({ at }) => !at);
    if (!(isLoop && isPlainLoop(step.launch))) {
      endRun();
      items.push({ kind: 'other', step });
      continue;
    }
    const { launch, job } = step;
    if (launch.tenant !== run[0]?.launch.tenant || launch.priority !== run[0].launch.priority) endRun();
    run.push(stageOf(launch, job));
  }
  endRun();
  return items;
}

/** Only a generated kernel can be made to do nothing, and the one that tests the flag must not write it. */
function iterationsPerRound(items: readonly Item[], { most, flag }: Steering): number {
  const groups = items.flatMap((item) => ('kind' in item ? [] : item.group));
  const writesFlag = ({ job }: Stage) =>
    job.declared.some(({ data, writes }) => writes && data.whole === flag?.data.whole);
  if (groups.length < items.length || groups[0]?.stages.some(writesFlag)) return 1;
  return Math.max(1, Math.min(MOST_ITERATIONS, most, Math.floor(MOST_UNROLLED_NODES / groups.length)));
}
