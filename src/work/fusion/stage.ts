// What fusion knows of one launch of a loop.
import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { KernelLaunch, LoopSpec } from '../../core/launch.js';
import { factsOf } from '../loops/body-facts.js';
import { firstRowIndexOf } from '../loops/source.js';

/** A launch with at most this many blocks for each SM is short enough for each block to repeat a one-block loop. */
const MOST_SMALL_BLOCKS = 4;

/** A live job or a recorded one. */
export type LoopJob = Pick<Job, 'accesses' | 'declared' | 'args'>;

export interface PlainLaunch extends KernelLaunch {
  readonly kernel: KernelLaunch['kernel'] & { readonly loop: LoopSpec };
}

/** A stage's access, and the position of its parameter in the loop's spec. */
export interface Use {
  readonly access: DataAccess;
  readonly position: number;
  /** Whether each iteration uses only its own element, and has one. */
  readonly isOwn: boolean;
}

export interface Stage {
  readonly launch: PlainLaunch;
  readonly job: LoopJob;
  readonly uses: readonly Use[];
  /** Whether it is a loop of shape `[]` or finishes reductions, and writes only data of one element. */
  readonly isScalar: boolean;
}

export function isPlainLoop(launch: Job['action']['launch']): launch is PlainLaunch {
  return launch?.kind === 'kernel' && launch.kernel.isFusible;
}

export function stageOf(launch: PlainLaunch, job: LoopJob): Stage {
  const spec = launch.kernel.loop;
  const positions = spec.parameters.flatMap(({ kind }, position) => {
    if (kind === 'scalar') return [];
    // The second is the reduction's carry.
    return kind === 'reduction' && spec.step === 'round' ? [position, position] : [position];
  });
  const uses = positions.map((position, at): Use => {
    const access = job.declared[at] as DataAccess;
    const { kind, name } = spec.parameters[position] as LoopSpec['parameters'][number];
    const isOwn =
      kind === 'data' && factsOf(spec)?.ownArrays.has(name) && coversRange(access.data, spec, job.args);
    return { access, position, isOwn: isOwn === true };
  });
  const writesScalars = uses.every(({ access }) => !access.writes || isSingle(access.data));
  return { launch, job, uses, isScalar: (spec.rank === 0 || spec.isFinish) && writesScalars };
}

export const isSingle = ({ bytes, element }: LogicalData): boolean => bytes === element?.bytes;

export const iterationsOf = (spec: LoopSpec, args: LoopJob['args']): number =>
  args[firstRowIndexOf(spec) + 1] as number;

/** Whether iteration `n` of the launch has element `n` of the data as its own. */
export function coversRange(
  { shape, bytes, element }: LogicalData,
  spec: LoopSpec,
  args: LoopJob['args'],
): boolean {
  const first = firstRowIndexOf(spec);
  if (args[first] !== 0 || shape.length === 0) return false;
  for (let axis = 1; axis < spec.rank; axis++) if (shape[axis] !== args[first + 2 + axis]) return false;
  return bytes >= iterationsOf(spec, args) * (element?.bytes as number);
}

/** Whether two launches have the same iterations. Their blocks and steps may differ. */
export function isSameRange(
  a: LoopSpec,
  aArgs: LoopJob['args'],
  b: LoopSpec,
  bArgs: LoopJob['args'],
): boolean {
  if (a.rank !== b.rank) return false;
  const [aFirst, bFirst] = [firstRowIndexOf(a), firstRowIndexOf(b)];
  if (aArgs[aFirst] !== bArgs[bFirst] || aArgs[aFirst + 1] !== bArgs[bFirst + 1]) return false;
  for (let axis = 1; axis < a.rank; axis++)
    if (aArgs[aFirst + 2 + axis] !== bArgs[bFirst + 2 + axis]) return false;
  return true;
}

/** For the launch that finishes reductions, this is about the launch that they came from. */
export function isSmall({ kernel, geometry, tenant }: PlainLaunch, args: LoopJob['args']): boolean {
  const blocks = kernel.loop.isFinish ? iterationsOf(kernel.loop, args) : geometry.gridX;
  return blocks <= MOST_SMALL_BLOCKS * tenant.place.smCount;
}
