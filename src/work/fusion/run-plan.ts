// Plans the fusion of a *run*: consecutive jobs that are one tenant's plain loops, and closes.
import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { Fusion } from './fusion.js';
import { type Group, groupsOf } from './groups.js';
import {
  coversRange,
  isSameRange,
  isSingle,
  isSmall,
  type LoopLaunch,
  type Stage,
  stageOf,
} from './stage.js';

/** One group of a run. Its numbers are the positions of the run's jobs. */
export interface PlannedGroup {
  /** Undefined for a group of one stage, or of none. */
  readonly fusion: Fusion | undefined;
  readonly stages: readonly number[];
  /** Its stages and the closes of its temporaries that get no memory, in program order. */
  readonly parts: readonly number[];
  /** The closes of other data that no later group uses. */
  readonly closes: readonly number[];
}

/** Whether no job before the run has used the data. Replay's buffer is the only place where such a job could still be. */
const isNew = (data: LogicalData) =>
  data.segmenter === undefined &&
  data.tiling === undefined &&
  data.coherence.instances.every((each) => !each);

export function planRun(jobs: readonly Job[]): PlannedGroup[] {
  const stages = jobs.flatMap((job) =>
    job.action.launch ? stageOf(job.action.launch as LoopLaunch, job) : [],
  );
  const closes = jobs.filter(({ action }) => !action.launch);
  const closedBy = ({ declared }: Job) => (declared[0] as DataAccess).data;
  const usersOf = (data: LogicalData) =>
    stages.filter(({ uses }) => uses.some(({ access }) => access.data.whole === data));
  const isWrittenFirst = (data: LogicalData) =>
    usersOf(data)[0]?.uses.every(({ access }) => access.data !== data || !access.reads);
  const temporaries = closes.map(closedBy).filter((data) => isNew(data) && isWrittenFirst(data));

  /** A loop's rounds stay apart, or each number of rounds between two yields would need a kernel of its own. */
  const startsRound = (group: Group, stage: Stage) => {
    const own = group.stages;
    const written = own.flatMap(({ job }) =>
      job.declared.flatMap(({ data, writes }) => (writes ? data : [])),
    );
    const isStillUsed = (data: LogicalData) => !usersOf(data).every((user) => own.includes(user));
    return (
      stage.launch.kernel === group.pointwise[0]?.launch.kernel &&
      !stage.job.declared.some(({ data, reads }) => reads && written.includes(data)) &&
      !temporaries.some((data) => written.includes(data) && isStillUsed(data))
    );
  };
  const groups = groupsOf(stages, startsRound);

  const positionsOf = (some: readonly object[]) => some.map((job) => jobs.indexOf(job as Job));
  const lastGroupOf = (close: Job) =>
    groups.findLast((group) => usersOf(closedBy(close)).some((user) => group.stages.includes(user))) ??
    groups[0];
  return groups.map((group) => {
    const own = group.stages;
    const elided = new Set<LogicalData>();
    const ownTemporaries = temporaries.filter((data) => usersOf(data).every((user) => own.includes(user)));
    const fusion = own.length > 1 ? new Fusion(group, new Set(ownTemporaries), elided) : undefined;
    const ownCloses = closes.filter((close) => lastGroupOf(close) === group);
    const positions = positionsOf(own.map(({ job }) => job));
    const elidedCloses = positionsOf(ownCloses.filter((close) => elided.has(closedBy(close))));
    return {
      fusion,
      stages: positions,
      parts: [...positions, ...elidedCloses].sort((a, b) => a - b),
      closes: positionsOf(ownCloses.filter((close) => !elided.has(closedBy(close)))),
    };
  });
}

/** Data is numbered as it first occurs in a run. The numbers go on across runs, so that none has to be cleared. */
let latestNumber = 0;

/**
 * Appends all that `planRun` reads of the jobs, as integers. Scalars, the identity of data and most sizes do not show, so
 * a plan serves every round of a loop.
 */
export function encodeRun(jobs: readonly Job[], codes: number[]): void {
  const first = latestNumber + 1;
  let previous: Job | undefined;
  for (let at = 0; at < jobs.length; at++) {
    const job = jobs[at] as Job;
    const { accesses, declared, args } = job;
    const launch = job.action.launch as LoopLaunch | undefined;
    if (launch === undefined) {
      codes.push(0, numberOf((declared[0] as DataAccess).data, first));
      continue;
    }
    const spec = launch.kernel.loop;
    const earlier = previous?.action.launch as LoopLaunch | undefined;
    const continues =
      earlier !== undefined && isSameRange(earlier.kernel.loop, (previous as Job).args, spec, args);
    codes.push(4 * launch.kernel.id + 2 * Number(continues) + Number(isSmall(launch, args)));
    for (let i = 0; i < declared.length; i++) {
      const { data, reads } = declared[i] as DataAccess;
      const isNewHere = data.numberInRun < first && isNew(data);
      const traits =
        8 * Number(isNewHere) + 4 * Number(coversRange(data, spec, args)) + 2 * Number(isSingle(data));
      codes.push(16 * numberOf(data, first) + traits + Number(reads));
      if (data.tiling) codes.push(-1, numberOf(data.whole, first));
    }
    for (let i = 0; accesses !== declared && i < accesses.length; i++) {
      const { data, reads, writes } = accesses[i] as DataAccess;
      codes.push(-2 - 2 * Number(reads) - Number(writes), numberOf(data, first));
    }
    if (spec.rank > 0 && !spec.isFinish) previous = job;
  }
}

function numberOf(data: LogicalData, first: number): number {
  if (data.numberInRun < first) data.numberInRun = ++latestNumber;
  return data.numberInRun - first;
}
