import { DataAccess, type DataState } from '../../core/data/logical-data.js';
import { inPieces } from '../../core/data/tiling.js';
import { type Action, Job } from '../../core/job.js';

/** A change to the scheduler's books alone, which cannot fail. */
export class Bookkeeping implements Action {
  readonly tally = undefined;
  readonly #change: (data: DataState) => void;

  constructor(change: (data: DataState) => void) {
    this.#change = change;
  }

  /** Makes the change once all earlier jobs that use the data are planned. */
  jobFor(data: DataState): Job {
    return jobToWrite(this, [data]);
  }

  obstacle(): undefined {}

  plan({ declared }: Job): undefined {
    this.#change((declared[0] as DataAccess).data);
  }

  describe({ declared }: Job): string {
    return `The ${declared[0]}`;
  }
}

/** A job that comes after all earlier uses of this data, and before all later ones. */
export function jobToWrite(action: Action, all: readonly DataState[]): Job {
  const declared = all.map((data) => new DataAccess(data, 'write', undefined));
  return new Job(action, inPieces(declared), declared);
}
