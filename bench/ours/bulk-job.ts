// A bulk job in a Worker with a scheduler of its own, as the peer has a thread for it. This file is that Worker too.
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { ExecPlace, type GpuPlace, Scheduler } from 'execplace';
import type { Bulk } from '../harness/protocol.js';
import { openClient } from './model-client.js';
import { expectReplays } from './rounds.js';

export interface BulkJob {
  /** How many batches have ended. */
  readonly batches: number;
  /** Ends the job, and gives the error of its outputs. */
  finish(): Promise<number>;
}

interface Orders {
  readonly context: bigint;
  readonly work: Bulk;
  /** One word, in shared memory. */
  readonly batches: Int32Array;
}

/** Resolves once the job is running. */
export async function startBulkJob({ context }: GpuPlace, work: Bulk): Promise<BulkJob> {
  const orders: Orders = { context, work, batches: new Int32Array(new SharedArrayBuffer(4)) };
  const worker = new Worker(new URL(import.meta.url), { workerData: orders });
  await once(worker, 'message');
  return {
    get batches() {
      return Atomics.load(orders.batches, 0);
    },
    async finish() {
      worker.postMessage('stop');
      const [error] = await once(worker, 'message');
      return error;
    },
  };
}

async function runJob({ context, work, batches }: Orders): Promise<number> {
  const [scheduler, place] = [new Scheduler(), ExecPlace.fromContext(context)];
  const client = await openClient(scheduler, place, work);
  const checkReplays = expectReplays(scheduler);
  let isOver = false;
  parentPort?.once('message', () => {
    isOver = true;
  });
  async function keepBusy(): Promise<void> {
    while (!isOver) {
      await (await client.request()).close();
      Atomics.add(batches, 0, 1);
    }
  }
  parentPort?.postMessage('running');
  await Promise.all(Array.from({ length: work.inFlight }, keepBusy));
  checkReplays();
  const error = await client.finish();
  await scheduler.close();
  await place.release();
  return error;
}

if (!isMainThread) parentPort?.postMessage(await runJob(workerData));
