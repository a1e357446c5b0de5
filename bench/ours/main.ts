// execplace as one of the programs that harness/protocol.ts describes, through its public API alone.
import { Scheduler } from 'execplace';
import { type Job, printSample, readBatch, type Sample } from '../harness/protocol.js';
import { openHeat } from './heat.js';
import { openLoop, openRecordedLoop } from './loop.js';
import { type Run, timeRounds } from './rounds.js';
import { timeTransfers } from './transfers.js';

async function timeTogether(jobs: readonly Job[]): Promise<Sample[]> {
  const runs = new Map<Job, Run>();
  for (const job of jobs) {
    const { contender, work } = job;
    // Transfers time only parts of a round, so they take no turns.
    if (work.kind === 'transfers') return timeTransfers(job, work);
    const scheduler = new Scheduler({ replay: contender === 'ours-auto' ? 'auto' : 'off' });
    const open = contender === 'ours-recorded' ? openRecordedLoop : openLoop;
    runs.set(job, await (work.kind === 'heat' ? openHeat(scheduler, work) : open(scheduler, work)));
  }
  return timeRounds(runs);
}

const { jobs, interleaved } = await readBatch();
for (const group of interleaved ? [jobs] : jobs.map((job) => [job])) {
  for (const sample of await timeTogether(group)) await printSample(sample);
}
