// What differs among the workloads of requests and of bulk jobs.
import type { Scheduler } from 'execplace';
import type { ExecutorOf } from '../../examples/urgent-model/serve.js';
import type { Inference, Workload } from '../harness/protocol.js';
import type { Client } from './client.js';
import { openLoopsClient } from './loops-client.js';
import { openModelClient } from './model-client.js';
import { openRelaysClient } from './relays-client.js';
import { expectReplays } from './rounds.js';

const isModel = (workload: Workload): workload is Inference => 'batch' in workload;

export function openClient(
  scheduler: Scheduler,
  executorOf: ExecutorOf,
  workload: Workload,
): Promise<Client> {
  if (isModel(workload)) return openModelClient(scheduler, executorOf, workload);
  return workload.model === 'relays'
    ? openRelaysClient(scheduler, executorOf, workload)
    : openLoopsClient(scheduler, executorOf, workload);
}

/** What one batch adds to a bulk job's rate. */
export const itemsOf = (workload: Workload): number => (isModel(workload) ? workload.batch : 1);

/** `expectReplays` for a model. Kernels need not be replayed. */
export function expectCaptured(scheduler: Scheduler, workload: Workload): () => void {
  return isModel(workload) ? expectReplays(scheduler) : () => {};
}
