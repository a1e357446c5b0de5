// Fuses a recording's loops, and unrolls a loop on the device that has nothing else.
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import type { KernelLaunch } from '../../core/launch.js';
import type { FusedKernel, FusedKernels } from '../../work/fusion/fused-kernels.js';
import type { Guard } from '../../work/fusion/fused-source.js';
import { argumentsOf, Fusion } from '../../work/fusion/fusion.js';
import { Group, groupsOf } from '../../work/fusion/groups.js';
import { isPlainLoop, type Stage, stageOf } from '../../work/fusion/stage.js';
import { KernelDescriptor } from '../../work/kernels/kernel-descriptor.js';
import type { RecordedTask, Recorder, Step } from './recorder.js';
import type { Steering } from './repetition.js';

/** A round of a loop on the device costs about 5 µs, and each node past the loop's end about 1 µs. */
const MOST_ITERATIONS = 32;
const MOST_UNROLLED_NODES = 96;

/** Each is a compilation that `record` waits for. Further groups stay apart. */
const MOST_KERNELS = 32;

/** How long a recording waits for a moment at which loading a kernel stalls no other tenant. */
const PATIENCE_MS = 100;

/** A recording's steps, with a launch of a fused kernel in place of each group of loops. */
export class FusedSteps {
  /** Those of each iteration in a round. Only an unrolled loop has more than one. */
  readonly iterations: readonly (readonly Step[])[];
  readonly #kernels: FusedKernels;
  readonly #keys = new Set<string>();
  readonly #needed = new Map<KernelLaunch, FusedKernel>();

  constructor(kernels: FusedKernels, recorder: Recorder, steering: Steering | undefined) {
    this.#kernels = kernels;
    const unrolled = steering && this.#unroll(groupSteps(recorder, steering, true), steering);
    this.iterations = unrolled ?? [
      groupSteps(recorder, steering, false).flatMap((item) =>
        item instanceof Group ? this.#fuse(item) : item,
      ),
    ];
  }

  get hasKernels(): boolean {
    return this.#needed.size > 0;
  }

  /** Resolves to whether they are all loaded. If not, the recording runs as it was made. */
  async load(): Promise<boolean> {
    const loads = [...this.#needed].map(
      async ([launch, kernel]) => (await kernel.load(launch.tenant, PATIENCE_MS)) && launch.isReplayable,
    );
    return (await Promise.all(loads)).every(Boolean);
  }

  #fuse(group: Group): RecordedTask[] {
    const { stages } = group;
    const taskWith = stages.length > 1 ? this.#taskMaker(group, undefined) : undefined;
    return taskWith ? [taskWith([])] : stages.map(({ launch, job }) => ({ kind: 'task', launch, job }));
  }

  /** Only a generated kernel can be made to do nothing, and the one that tests the flag must not write it. */
  #unroll(items: readonly (Step | Group)[], { most, flag, state }: Steering): Step[][] | undefined {
    const count = Math.min(MOST_ITERATIONS, most, Math.floor(MOST_UNROLLED_NODES / items.length));
    if (count < 2 || !items.every((item) => item instanceof Group)) return undefined;
    const writesFlag = ({ job }: Stage) =>
      job.declared.some(({ data, writes }) => writes && data.whole === flag?.data.whole);
    if (items[0]?.stages.some(writesFlag)) return undefined;

    const iterations = Array.from({ length: count }, (): Step[] => []);
    for (const [at, group] of items.entries()) {
      const tested = at === 0 && flag ? [flag] : [];
      const countsBlocks = group.updatesScalars && group.pointwise.length > 0;
      const access = new DataAccess(state, tested.length > 0 || countsBlocks ? 'readWrite' : 'read');
      const taskWith = this.#taskMaker(group, { flag: tested[0]?.data.element, countsBlocks });
      if (!taskWith) return undefined;
      for (const [iteration, steps] of iterations.entries())
        steps.push(taskWith([iteration, access, ...tested]));
    }
    return iterations;
  }

  /** The function takes the guard's arguments. Undefined if there is no room for the kernel. */
  #taskMaker(group: Group, guard: Guard | undefined): ((own: unknown[]) => RecordedTask) | undefined {
    const fusion = new Fusion(group, guard);
    if (this.#keys.size < MOST_KERNELS) this.#keys.add(fusion.key);
    const kernel = this.#keys.has(fusion.key) ? this.#kernels.obtain(fusion) : undefined;
    if (!kernel) return undefined;

    const jobs = group.stages.map(({ job }) => job);
    const { tenant, priority, geometry } = group.lead.launch;
    const launch = new KernelDescriptor(
      kernel.code.name,
      tenant,
      priority,
      kernel.code,
      geometry,
      jobs.length,
    );
    this.#needed.set(launch, kernel);
    return (own) => {
      const accesses = [...fusion.accessesOf(jobs), ...own.filter((value) => value instanceof DataAccess)];
      const args = argumentsOf(kernel.origins, jobs, [0, ...own]);
      return { kind: 'task', launch, job: { accesses, declared: accesses, args } };
    };
  }
}

/** The recorder's steps, with groups in place of its plain loops. */
function groupSteps(
  recorder: Recorder,
  steering: Steering | undefined,
  hasCounter: boolean,
): (Step | Group)[] {
  const items: (Step | Stage[])[] = [];
  /** The one item that uses each data, or undefined if there are more. */
  const soleUsers = new Map<LogicalData, object | undefined>(
    steering?.flag && [[steering.flag.data.whole, undefined]],
  );
  for (const step of recorder.steps) {
    const isInUsualPlace = step.kind === 'task' && step.job.accesses.every(({ at }) => !at);
    if (isInUsualPlace && isPlainLoop(step.launch)) {
      const { tenant, priority } = step.launch;
      const last = items.at(-1);
      const isSameTenant = ({ launch }: Stage) => launch.tenant === tenant && launch.priority === priority;
      if (Array.isArray(last) && isSameTenant(last[0] as Stage)) last.push(stageOf(step.launch, step.job));
      else items.push([stageOf(step.launch, step.job)]);
    } else {
      items.push(step);
    }
    const user = items.at(-1);
    for (const { whole } of step.kind === 'task' ? step.job.accesses.map(({ data }) => data) : [step.target])
      soleUsers.set(whole, !soleUsers.has(whole) || soleUsers.get(whole) === user ? user : undefined);
  }
  const temporaries = new Set(
    [...recorder.temporaries].filter((data) => !data.tiling && soleUsers.get(data)),
  );
  return items.flatMap<Step | Group>((item) =>
    Array.isArray(item) ? groupsOf({ stages: item, temporaries, hasCounter }) : item,
  );
}
