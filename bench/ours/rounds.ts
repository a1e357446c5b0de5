import type { Scheduler } from 'execplace';
import { time } from '../harness/clock.js';
import type { Job, Sample } from '../harness/protocol.js';

/** A job's work, set up on a scheduler of its own and with nothing in flight. */
export interface Run {
  readonly scheduler: Scheduler;
  round(): Promise<unknown>;
  /** Gives the values to check, and closes all but the scheduler. */
  finish(): Promise<number[]>;
}

/** Several runs take turns, and go first in turn, so that a drift in the machine's speed meets them alike. */
export async function timeRounds(runs: ReadonlyMap<Job, Run>): Promise<Sample[]> {
  const entries = [...runs].map(([job, run]) => ({
    job,
    run,
    rounds: { seconds: [] as number[], busySeconds: [] as number[], replayedTasks: [] as number[] },
  }));
  for (let round = 0; entries.every(({ job }) => round < job.rounds); round++) {
    for (const { run, rounds } of round % 2 === 0 ? entries : entries.toReversed()) {
      const replayedBefore = run.scheduler.stats().replayedTasks;
      const { seconds, busySeconds } = await time(run.round);
      rounds.seconds.push(seconds);
      rounds.busySeconds.push(busySeconds);
      rounds.replayedTasks.push(run.scheduler.stats().replayedTasks - replayedBefore);
    }
  }

  const samples: Sample[] = [];
  for (const { job, run, rounds } of entries) {
    samples.push({ contender: job.contender, name: job.name, ...rounds, values: await run.finish() });
    await run.scheduler.close();
  }
  return samples;
}
