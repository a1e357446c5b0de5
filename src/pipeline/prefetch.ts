import { DataPlace } from '../../places/data-place.js';
import type { Copy, DataAccess } from '../data/state.js';
import { type Action, Job } from '../order/job.js';
import { readinessOf } from '../plan/coherence.js';
import { forData } from '../plan/transfers.js';
import type { Runtime } from '../runtime.js';

const host = DataPlace.host();

/** The first half of a `get`: it brings data that is not empty to the host, and holds nothing there. */
export function prefetch({ planner, sequencer }: Runtime, access: DataAccess): Promise<unknown> {
  const { data } = access;
  const action: Action = {
    tally: undefined,
    account: data.scope,
    obstacle: () => undefined,
    plan(job) {
      planner.acquire(job.accesses, host, forData);
      job.mark = readinessOf(data, data.copies[host.index] as Copy);
      return undefined;
    },
    describe: () => `The get() of ${data}`,
  };
  const job = new Job(action, [access]);
  sequencer.submit(job);
  return job.done;
}
