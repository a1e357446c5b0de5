// The rows of the preemption sections: requests alone, a bulk job alone, and both in one layout.
import { setTimeout } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { Arrivals } from '../../src/tools/lab/arrivals.js';
import type { BulkAlone, Job, Load, Sample } from '../harness/protocol.js';
import { startBulkWorker } from './bulk-worker.js';
import { describeServed, printRow, serve, warmUp } from './serving.js';
import { expectCaptured, openClient } from './workloads.js';

export async function timeLoad(job: Job, work: Load): Promise<Sample> {
  const { layout } = work;
  const device = ExecPlace.device(0);
  await using partition =
    layout.kind === 'split' ? await device.split([layout.urgentSms, 'rest']) : undefined;
  const [urgentPlace, bulkPlace] = partition?.places ?? [device, device];
  await using scheduler = new Scheduler();
  await using arrivals = await Arrivals.start();
  const urgent = await openClient(scheduler, (scope) => scope.on(urgentPlace, { priority: 1 }), work.urgent);
  const checkReplays = expectCaptured(scheduler, work.urgent);
  const bulk = work.bulk && (await startBulkWorker(bulkPlace, work.bulk, layout.kind === 'preemption'));

  const warmUpSeconds = await warmUp(urgent, job.warmUpRounds);
  await setTimeout(work.leadMs);
  const served = await (await serve(urgent, bulk, arrivals, work.arrivals)).served;
  printRow(job, describeServed(served));

  const bulkErrors = bulk ? [await bulk.finish()] : [];
  checkReplays();
  return {
    contender: job.contender,
    name: job.name,
    seconds: [...warmUpSeconds, ...served.seconds],
    bulkRate: served.bulkRate,
    idleShare: served.idleShare,
    values: [await urgent.finish(), ...bulkErrors],
  };
}

export async function timeBulkAlone(job: Job, work: BulkAlone): Promise<Sample> {
  const bulk = await startBulkWorker(ExecPlace.device(0), work.bulk, work.isPreemptible);
  await setTimeout(work.leadMs);
  const rateSoFar = bulk.startTiming();
  await setTimeout(work.roundMs);
  const bulkRate = rateSoFar();
  printRow(job, `bulk ${bulkRate.toFixed(1)}/s`);
  const { contender, name } = job;
  return { contender, name, seconds: [work.roundMs / 1e3], bulkRate, values: [await bulk.finish()] };
}
