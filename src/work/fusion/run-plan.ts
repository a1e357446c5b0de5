// Plans the fusion of a *run*: consecutive jobs that are one tenant's plain loops, and closes.
import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { Fusion } from './fusion.js';
import { type Group, groupsOf } from './groups.js';
import { coversRange, isSameRange, isSingle, isSmall, type PlainLaunch, stageOf } from './stage.js';

/** One group of a run. Its numbers are the positions of the run's jobs. */
export interface PlannedGroup {
  /** Undefined for a group of one stage. */
  readonly fusion: Fusion | undefined;
  readonly stages: readonly number[];
  /** Its stages, and the closes of data that no later group uses, in program order. */
  readonly all: readonly number[];
  /** Of those: the jobs that a fused job stands for, and the closes that follow it. */
  readonly parts: readonly number[];
  readonly closes: readonly number[];
}

/** Whether no job before the run has used the data. Replay's buffer is the only place where such a job could still be. */
const isNew = ({ segmenter, tiling, coherence }: LogicalData) =>
  segmenter === undefined && tiling === undefined && coherence.instances.length === 0;

export function planRun(jobs: readonly Job[]): PlannedGroup[] {
  const stages = jobs.flatMap((job) =>
    job.action.launch ? stageOf(job.action.launch as PlainLaunch, job) : [],
  );
  const closes = new Map(jobs.flatMap((job) => (job.action.launch ? [] : [[closedBy(job), job] as const])));
  const groups = groupsOf({
    stages,
    temporaries: new Set([...closes.keys()].filter(isNew)),
    hasCounter: false,
  });

  const lastUsers = new Map<LogicalData, Group>();
  for (const group of groups) {
    for (const { data } of group.stages.flatMap(({ job }) => job.declared)) lastUsers.set(data.whole, group);
  }
  const positionsOf = (some: readonly object[]) => some.map((job) => jobs.indexOf(job as Job));
  const inOrder = (positions: number[]) => positions.sort((a, b) => a - b);
  return groups.map((group) => {
    const own = positionsOf(group.stages.map(({ job }) => job));
    const ending = [...closes.keys()].filter((data) => (lastUsers.get(data) ?? groups[0]) === group);
    const closesOf = (all: readonly LogicalData[]) => positionsOf(all.map((data) => closes.get(data) as Job));
    const { elided } = group;
    return {
      fusion: own.length > 1 ? new Fusion(group) : undefined,
      stages: own,
      all: inOrder([...own, ...closesOf(ending)]),
      parts: inOrder([...own, ...closesOf(elided)]),
      closes: closesOf(ending.filter((data) => !elided.includes(data))),
    };
  });
}

const closedBy = ({ declared }: Job) => (declared[0] as DataAccess).data;

/** Data is numbered as it first occurs in a run. The numbers go on across runs, so that none has to be cleared. */
let latestNumber = 0;

let codes = new Int32Array(0);

/**
 * All that `planRun` reads of the jobs, as integers, in memory that the next call reuses. Scalars, the identity of data and
 * most sizes do not show, so a plan serves every round of a loop.
 */
export function encodeRun(jobs: readonly Job[]): Int32Array {
  const first = latestNumber + 1;
  let count = 0;
  let previous: Job | undefined;
  for (let at = 0; at < jobs.length; at++) {
    const job = jobs[at] as Job;
    const { accesses, declared, args } = job;
    const most = count + 2 + 2 * declared.length + accesses.length;
    if (most > codes.length) codes = Int32Array.from({ length: 2 * most }, (_, index) => codes[index] ?? 0);
    const launch = job.action.launch as PlainLaunch | undefined;
    if (launch === undefined) {
      codes[count++] = ~numberOf(closedBy(job), first);
      continue;
    }

    const spec = launch.kernel.loop;
    const earlier = previous?.action.launch as PlainLaunch | undefined;
    const continues =
      earlier !== undefined && isSameRange(earlier.kernel.loop, (previous as Job).args, spec, args);
    codes[count++] = withFlag(withFlag(launch.kernel.id, continues), isSmall(launch, args));
    codes[count++] = accesses === declared ? 0 : accesses.length;
    for (let i = 0; i < declared.length; i++) {
      const { data, reads } = declared[i] as DataAccess;
      const isNewHere = data.numberInRun < first && isNew(data);
      const code = withFlag(withFlag(withFlag(numberOf(data, first), reads), isNewHere), isSingle(data));
      codes[count++] = withFlag(withFlag(code, coversRange(data, spec, args)), data.tiling !== undefined);
      if (data.tiling !== undefined) codes[count++] = numberOf(data.whole, first);
    }
    for (let i = 0; accesses !== declared && i < accesses.length; i++) {
      const { data, reads, writes } = accesses[i] as DataAccess;
      codes[count++] = withFlag(withFlag(numberOf(data, first), reads), writes);
    }
    if (spec.rank > 0 && !spec.isFinish) previous = job;
  }
  return codes.subarray(0, count);
}

const withFlag = (code: number, flag: boolean) => (code << 1) | (flag ? 1 : 0);

function numberOf(data: LogicalData, first: number): number {
  if (data.numberInRun < first) data.numberInRun = ++latestNumber;
  return data.numberInRun - first;
}
