import { setTimeout } from 'node:timers/promises';
import { ExecPlace, type Scheduler, type Scope } from 'execplace';
import { Python, type PythonObject } from 'execplace/python';
import { PYTHON, sourcePath } from '../harness/paths.js';
import type { Bulk, Requests } from '../harness/protocol.js';
import { startBulkWorker } from './bulk-worker.js';
import type { Client } from './client.js';
import { openModelClient } from './model-client.js';
import { expectReplays, type Run } from './rounds.js';

export function openRequests(scheduler: Scheduler, work: Requests, warmUpRounds: number): Promise<Run> {
  return work.bulk ? openBesideBulk(scheduler, work, work.bulk, warmUpRounds) : openAlone(scheduler, work);
}

async function openAlone(scheduler: Scheduler, work: Requests): Promise<Run> {
  const client = await openModelClient(scheduler, (scope) => scope.on(ExecPlace.device(0)), work);
  const checkReplays = expectReplays(scheduler);
  const busyThread = work.isGilBusy ? await startBusyThread() : undefined;
  return {
    scheduler,
    ...paced(client, work),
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
  const urgent = await openModelClient(scheduler, (scope) => scope.on(partition.places[0]), work);
  const bulk = await startBulkWorker(partition.places[1], bulkWork);
  const checkReplays = expectReplays(scheduler);

  const requests = paced(urgent, work);
  let [round, bulkRate] = [0, Number.NaN];
  let rateSoFar = () => Number.NaN;
  return {
    scheduler,
    get bulkRate() {
      return bulkRate;
    },
    prepare: requests.prepare,
    round() {
      if (round++ === warmUpRounds) rateSoFar = bulk.startTiming();
      return requests.round();
    },
    async finish() {
      bulkRate = rateSoFar();
      checkReplays();
      const bulkError = await bulk.finish();
      const errors = [await urgent.finish(), bulkError];
      await partition.close();
      return errors;
    },
  };
}

/** A round is a request. Its scope is closed in the pause that follows. */
function paced(client: Client, { pauses }: Requests) {
  let round = 0;
  let latest: Promise<Scope> | undefined;
  return {
    async prepare(): Promise<void> {
      await (await latest)?.close();
      const pause = pauses[round++];
      if (pause) await setTimeout(pause);
    },
    round(): Promise<Scope> {
      latest = client.request();
      return latest;
    },
  };
}

async function startBusyThread(): Promise<PythonObject> {
  const module = await (await Python.open({ path: PYTHON })).import(sourcePath('peers/torch_peer/busy.py'));
  return module.call<PythonObject>('BusyThread');
}
