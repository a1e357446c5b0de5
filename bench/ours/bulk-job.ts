import type { Workload } from '../harness/protocol.js';
import type { Client } from './client.js';
import { itemsOf } from './workloads.js';

const IN_FLIGHT = 2;

export interface BulkJob {
  /** Gives a function that tells the job's items a second, from now until its call. */
  startTiming(): () => number;
  /** Ends the job, and gives the error of its outputs. */
  finish(): Promise<number>;
}

/** The count of the batches that have ended: one word, which threads can share. */
export const newCounter = (): Int32Array => new Int32Array(new SharedArrayBuffer(4));

export function startTiming(batches: Int32Array, workload: Workload): () => number {
  const [start, earlier] = [performance.now(), Atomics.load(batches, 0)];
  return () => (1e3 * (Atomics.load(batches, 0) - earlier) * itemsOf(workload)) / (performance.now() - start);
}

/** Keeps batches in flight on this thread. Gives a function that stops that, and waits for the last ones. */
export function keepBusy(client: Client, batches: Int32Array): () => Promise<void> {
  let isOver = false;
  async function sendBatches(): Promise<void> {
    while (!isOver) {
      await (await client.request()).close();
      Atomics.add(batches, 0, 1);
    }
  }
  const sending = Promise.all(Array.from({ length: IN_FLIGHT }, sendBatches));
  return async () => {
    isOver = true;
    await sending;
  };
}
