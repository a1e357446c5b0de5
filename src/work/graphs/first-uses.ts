// What several jobs do to their data when they run as one operation.
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';

interface Accessing {
  readonly accesses: readonly DataAccess[];
}

/** Which access of which job first uses one piece of data, and what the jobs as a whole do to that data. */
export interface FirstUse {
  readonly job: number;
  readonly access: number;
  reads: boolean;
  writes: boolean;
}

export function firstUsesOf(jobs: readonly Accessing[]): Map<LogicalData, FirstUse> {
  const uses = new Map<LogicalData, FirstUse>();
  for (const [job, { accesses }] of jobs.entries()) {
    for (const [access, { data, reads, writes }] of accesses.entries()) {
      const use = uses.get(data) ?? { job, access, reads, writes };
      // A read by a later job gets what an earlier one has written, or is covered by the first job's read.
      use.reads ||= reads && use.job === job;
      use.writes ||= writes;
      uses.set(data, use);
    }
  }
  return uses;
}

/** For any jobs of the same structure: one access for each first use, which stands for all their accesses to that data. */
export function accessesOf(uses: readonly FirstUse[], jobs: readonly Accessing[]): DataAccess[] {
  const accesses = new Array<DataAccess>(uses.length);
  for (let i = 0; i < uses.length; i++) {
    const { job, access, reads, writes } = uses[i] as FirstUse;
    const first = (jobs[job] as Accessing).accesses[access] as DataAccess;
    const standsForAll = first.reads === reads && first.writes === writes;
    accesses[i] = standsForAll ? first : new DataAccess(first.data, 'readWrite', undefined, first.handle);
  }
  return accesses;
}
