import type { Scheduler } from 'execplace';
import { time } from '../harness/clock.js';
import type { Job, Sample } from '../harness/protocol.js';

/** A job's work, set up on a scheduler of its own and with nothing in flight but a bulk job beside it. */
export interface Run extends Pick<Sample, 'footprints' | 'bulkRate' | 'sms' | 'remark'> {
  readonly scheduler: Scheduler;
  /** Comes before each round, untimed, and leaves none of the rounds' work in flight. */
  prepare?(): Promise<unknown>;
  /** In place of the usual clock. */
  readonly time?: typeof time;
  round(): Promise<unknown>;
  /** Gives the values to check, and closes all but the scheduler. */
  finish(): Promise<number[]>;
}

/** Gives a function that throws unless every task from now until its call was replayed. */
export function expectReplays(scheduler: Scheduler): () => void {
  const before = scheduler.stats();
  return () => {
    const after = scheduler.stats();
    const [tasks, replayed] = [after.tasks - before.tasks, after.replayedTasks - before.replayedTasks];
    if (replayed !== tasks)
      throw new Error(`Of ${tasks} tasks of captured bodies, ${replayed} were replayed.`);
  };
}

/** Several runs take turns, and go first in turn, so that a drift in the machine's speed meets them alike. */
export async function timeRounds(runs: ReadonlyMap<Job, Run>): Promise<Sample[]> {
  const entries = [...runs].map(([job, run]) => ({
    job,
    run,
    rounds: {
      seconds: [] as number[],
      busySeconds: [] as number[],
      replayedTasks: [] as number[],
      fusedTasks: [] as number[],
      copiedBytes: [] as number[],
      evictions: [] as number[],
    },
  }));
  for (let round = 0; entries.every(({ job }) => round < job.rounds); round++) {
    for (const { run, rounds } of round % 2 === 0 ? entries : entries.toReversed()) {
      await run.prepare?.();
      const before = run.scheduler.stats();
      const { seconds, busySeconds } = await (run.time ?? time)(run.round);
      const after = run.scheduler.stats();
      rounds.seconds.push(seconds);
      rounds.busySeconds.push(busySeconds);
      rounds.replayedTasks.push(after.replayedTasks - before.replayedTasks);
      rounds.fusedTasks.push(after.fusedTasks - before.fusedTasks);
      rounds.copiedBytes.push(after.bytesCopied - before.bytesCopied);
      rounds.evictions.push(after.evictions - before.evictions);
    }
  }

  const samples: Sample[] = [];
  for (const { job, run, rounds } of entries) {
    const values = await run.finish();
    const { bytesCopied } = run.scheduler.stats();
    const { footprints, bulkRate, sms, remark } = run;
    samples.push({
      contender: job.contender,
      name: job.name,
      ...rounds,
      bytesCopied,
      values,
      footprints,
      bulkRate,
      sms,
      remark,
    });
    await run.scheduler.close();
  }
  return samples;
}
