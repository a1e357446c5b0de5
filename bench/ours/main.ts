// execplace as one of the programs that harness/protocol.ts describes, through its public API alone.
import { Scheduler } from 'execplace';
import {
  type BulkAlone,
  type ChangingLoad,
  type Job,
  type Load,
  printSample,
  readBatch,
  type Sample,
  type Transfers,
  type Work,
} from '../harness/protocol.js';
import { openCallers } from './callers.js';
import { openCalls } from './calls.js';
import { openSpread } from './choice.js';
import { openCholesky } from './cholesky.js';
import { timeColocation } from './colocation.js';
import { openGrowth } from './growth.js';
import { openHeat } from './heat.js';
import { timeBulkAlone, timeLoad } from './load.js';
import { openLoop, openRecordedLoop } from './loop.js';
import { openPointwise } from './pointwise.js';
import { openPoisson } from './poisson.js';
import { openRequests } from './requests.js';
import { type Run, timeRounds } from './rounds.js';
import { openFlow } from './stages.js';
import { openStreaming } from './streaming.js';
import { openSurvey } from './survey.js';
import { timeTransfers } from './transfers.js';
import { openVectors } from './vectors.js';

async function timeTogether(jobs: readonly Job[]): Promise<Sample[]> {
  const runs = new Map<Job, Run>();
  for (const job of jobs) {
    const { contender, work } = job;
    // Transfers time only parts of a round, and loads have their own clock, so they take no turns.
    if (work.kind === 'transfers') return timeTransfers(job, work);
    if (work.kind === 'load') return [await timeLoad(job, work)];
    if (work.kind === 'bulk') return [await timeBulkAlone(job, work)];
    if (work.kind === 'changing-load') return [await timeColocation(job, work)];
    const scheduler = new Scheduler({
      replay: contender === 'ours-auto' || contender === 'ours-unfused' ? 'auto' : 'off',
      fuse: contender !== 'ours-unfused',
      memoryLimit: work.kind === 'streaming' ? work.memoryLimit : undefined,
      queueLimit: work.kind === 'choice' && work.isPaced ? work.pacedLimit : undefined,
    });
    const run = await open(scheduler, work, job);
    runs.set(job, job.isScraped ? (await import('./scraping.js')).withScrapes(run) : run);
  }
  return timeRounds(runs);
}

function open(
  scheduler: Scheduler,
  work: Exclude<Work, Transfers | Load | BulkAlone | ChangingLoad>,
  { contender, warmUpRounds }: Job,
): Promise<Run> {
  switch (work.kind) {
    case 'loop':
      return (contender === 'ours-recorded' ? openRecordedLoop : openLoop)(scheduler, work);
    case 'heat':
      return openHeat(scheduler, work);
    case 'vectors':
      return openVectors(scheduler, work);
    case 'poisson':
      return openPoisson(scheduler, work, contender === 'ours-looped');
    case 'pointwise':
      return openPointwise(scheduler, work, contender !== 'ours-unfused');
    case 'streaming':
      return openStreaming(scheduler, work);
    case 'pipeline':
      return openFlow(scheduler, work);
    case 'choice':
      return openSpread(scheduler, work);
    case 'growth':
      return openGrowth(scheduler, work);
    case 'calls':
      return openCalls(scheduler, work);
    case 'requests':
      return openRequests(scheduler, work, warmUpRounds);
    case 'callers':
      return openCallers(scheduler, work);
    case 'survey':
      return openSurvey(scheduler, work);
    case 'cholesky':
      return openCholesky(scheduler, work, contender === 'ours-c');
  }
}

const { jobs } = await readBatch();
const groupOf = (job: Job) => job.group ?? job;
for (const key of new Set(jobs.map(groupOf))) {
  const group = jobs.filter((job) => groupOf(job) === key);
  for (const sample of await timeTogether(group)) await printSample(sample);
}
