// A bulk job in a Worker with a scheduler of its own, as the peer has a thread for it. This file is that Worker too.
import { once } from 'node:events';
import { isMainThread, type MessagePort, parentPort, Worker, workerData } from 'node:worker_threads';
import { ExecPlace, type GpuPlace, Scheduler } from 'execplace';
import type { Workload } from '../harness/protocol.js';
import { type BulkJob, keepBusy, newCounter, startTiming } from './bulk-job.js';
import { expectCaptured, openClient } from './workloads.js';

interface Orders {
  readonly context: bigint;
  readonly workload: Workload;
  readonly preemptible: boolean;
  readonly batches: Int32Array;
}

/** Resolves once the job is running. */
export async function startBulkWorker(
  { context }: GpuPlace,
  workload: Workload,
  preemptible = false,
): Promise<BulkJob> {
  const orders: Orders = { context, workload, preemptible, batches: newCounter() };
  const worker = new Worker(new URL(import.meta.url), { workerData: orders });
  await once(worker, 'message');
  return {
    startTiming: () => startTiming(orders.batches, workload),
    async finish() {
      worker.postMessage('stop');
      const [error] = await once(worker, 'message');
      return error;
    },
  };
}

async function runJob(
  port: MessagePort,
  { context, workload, preemptible, batches }: Orders,
): Promise<number> {
  const [scheduler, place] = [new Scheduler(), ExecPlace.fromContext(context)];
  const client = await openClient(scheduler, (scope) => scope.on(place, { preemptible }), workload);
  const checkReplays = expectCaptured(scheduler, workload);
  const stop = keepBusy(client, batches);
  port.postMessage('running');
  await once(port, 'message');
  await stop();
  checkReplays();
  const error = await client.finish();
  await scheduler.close();
  await place.release();
  return error;
}

if (!isMainThread && parentPort) parentPort.postMessage(await runJob(parentPort, workerData));
