import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import { inPieces } from '../../core/data/tiling.js';
import { type Action, Job } from '../../core/job.js';
import { PLANNED } from '../../core/plan-result.js';

/** A job that is ordered as a write: after all earlier uses of this data, and before all later ones. */
export function jobToWrite(action: Action, all: readonly LogicalData[]): Job {
  const declared = all.map((data) => new DataAccess(data, 'write'));
  return new Job(action, inPieces(declared), undefined, declared);
}

/** A job that only changes the scheduler's own record of the data, once the earlier jobs that use it have retired. */
export function jobToUpdate(data: LogicalData, update: () => void): Job {
  const action: Action = {
    plan() {
      update();
      return PLANNED;
    },
    describe: ({ declared }) => `The ${declared[0]}`,
  };
  return jobToWrite(action, [data]);
}
