import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import type { LaunchedKernel } from '../../core/launch.js';
import { accessesOf, type FirstUse, firstUsesOf } from '../graphs/first-uses.js';
import type { Origin } from '../loops/parameters.js';
import type { FusedSpec, Guard } from './fused-source.js';
import type { Group } from './groups.js';
import type { LoopJob } from './stage.js';

/** How a group's launches become one. It refers to no data, so it serves any launches with the same structure. */
export class Fusion {
  readonly spec: FusedSpec;
  /** Equal for fusions with the same source. */
  readonly key: string;
  /** Its stages' own kernels, each once. */
  readonly kernels: readonly LaunchedKernel[];
  /** The bytes that each iteration need not read or write. */
  readonly savedBytes: number;
  readonly #firstUses: readonly FirstUse[];

  constructor(group: Group, guard?: Guard) {
    const { stages, held, elided } = group;
    const scalars = new Set(group.scalars.flatMap(({ uses }) => uses.map(({ access }) => access.data)));
    this.spec = {
      stages: stages.map(({ launch, uses }) => {
        const indices: number[] = [];
        for (const { access, position } of uses) {
          if (held.includes(access.data)) indices[position] = held.indexOf(access.data);
        }
        return { loop: launch.kernel.loop, held: indices };
      }),
      scalars: group.scalars.length,
      lead: stages.indexOf(group.lead),
      held: held.map((data) => ({
        element: data.element as NonNullable<LogicalData['element']>,
        isScalar: scalars.has(data),
        hasMemory: !elided.includes(data),
      })),
      guard,
    };
    this.key = JSON.stringify([
      stages.map(({ launch }, at) => [launch.kernel.id, this.spec.stages[at]?.held]),
      this.spec.scalars,
      this.spec.held.map(({ hasMemory }) => hasMemory),
      guard && [guard.flag?.name, guard.countsBlocks],
    ]);
    this.kernels = [...new Set(stages.map(({ launch }) => launch.kernel))];

    const bytesOf = ({ data }: DataAccess) =>
      held.includes(data) && !scalars.has(data) ? (data.element?.bytes as number) : 0;
    this.savedBytes =
      stages.flatMap(({ job }) => job.declared).reduce((sum, access) => sum + bytesOf(access), 0) / 2;
    const uses = [...firstUsesOf(stages.map(({ job }) => job))];
    this.#firstUses = uses.flatMap(([data, use]) => (elided.includes(data) ? [] : use));
  }

  /** `jobs` has one for each stage. */
  accessesOf(jobs: readonly LoopJob[]): DataAccess[] {
    return accessesOf(this.#firstUses, jobs);
  }
}

/** A fused launch's arguments. `own` has those that come from no stage. */
export function argumentsOf(
  origins: readonly Origin[],
  jobs: readonly LoopJob[],
  own: readonly unknown[],
): unknown[] {
  const args = new Array<unknown>(origins.length);
  for (let i = 0; i < origins.length; i++) {
    const { launch, index } = origins[i] as Origin;
    args[i] = (launch < jobs.length ? (jobs[launch] as LoopJob).args : own)[index];
  }
  return args;
}
