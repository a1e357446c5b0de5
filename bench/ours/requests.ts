import { setTimeout } from 'node:timers/promises';
import { ExecPlace, type Scheduler } from 'execplace';
import { Python, type PythonObject } from 'execplace/python';
import { PYTHON, sourcePath } from '../harness/paths.js';
import type { Bulk, Requests } from '../harness/protocol.js';
import { openClient } from './model-client.js';
import { expectReplays, type Run } from './rounds.js';

export function openRequests(scheduler: Scheduler, work: Requests, warmUpRounds: number): Promise<Run> {
  return work.bulk ? openBesideBulk(scheduler, work, work.bulk, warmUpRounds) : openAlone(scheduler, work);
}

async function openAlone(scheduler: Scheduler, work: Requests): Promise<Run> {
  const client = await openClient(scheduler, ExecPlace.device(0), work);
  const checkReplays = expectReplays(scheduler);
  const busyThread = work.isGilBusy ? await startBusyThread() : undefined;
  return {
    scheduler,
    prepare: pacer(work),
    round: client.request,
    async finish() {
      await busyThread?.call('close');
      checkReplays();
      return [await client.finish()];
    },
  };
}

async function openBesideBulk(
  scheduler: Scheduler,
  work: Requests,
  bulkWork: Bulk,
  warmUpRounds: number,
): Promise<Run> {
  const partition = await ExecPlace.device(0).split([bulkWork.urgentSms, 'rest']);
  const urgent = await openClient(scheduler, partition.places[0], work);
  const bulk = await openClient(scheduler, partition.places[1], bulkWork);
  const checkReplays = expectReplays(scheduler);

  let [isOver, batches] = [false, 0];
  async function keepBusy(): Promise<void> {
    while (!isOver) {
      await bulk.request();
      batches++;
    }
  }
  const job = Promise.all(Array.from({ length: bulkWork.inFlight }, keepBusy));

  let [round, start, bulkRate] = [0, Number.NaN, Number.NaN];
  return {
    scheduler,
    get bulkRate() {
      return bulkRate;
    },
    prepare: pacer(work),
    round() {
      if (round++ === warmUpRounds) [start, batches] = [performance.now(), 0];
      return urgent.request();
    },
    async finish() {
      bulkRate = (1e3 * batches * bulkWork.batch) / (performance.now() - start);
      isOver = true;
      await job;
      checkReplays();
      const errors = [await urgent.finish(), await bulk.finish()];
      await partition.close();
      return errors;
    },
  };
}

/** Each call waits for the next of the pauses. */
function pacer({ pauses }: Requests): () => Promise<void> {
  let round = 0;
  return async () => {
    const pause = pauses[round++];
    if (pause) await setTimeout(pause);
  };
}

async function startBusyThread(): Promise<PythonObject> {
  const module = await (await Python.open({ path: PYTHON })).import(sourcePath('peers/torch_peer/busy.py'));
  return module.call<PythonObject>('BusyThread');
}
