// What happens when a scheduler's close runs out of time.
//
// Only the program's waits are given up. No sync point is taken for complete, and the close itself goes on waiting. So
// whatever a running kernel may use stays as it is, and is freed in the usual way if the kernel ever ends.
import { ExecPlaceError } from '../../native/errors.js';
import type { LaneClient } from '../device/streams/lane-client.js';
import { TaskLog } from '../device/streams/task-log.js';
import type { Job } from './job.js';
import type { FailureLog } from './order/failure-log.js';
import type { PendingJobs } from './order/pending-jobs.js';
import type { Sequencer } from './order/sequencer.js';

const MOST_LISTED = 8;

interface DeadlineParts {
  readonly failures: FailureLog;
  readonly lanes: LaneClient;
  readonly pending: PendingJobs;
  readonly sequencer: Pick<Sequencer, 'abandon' | 'pollAndFlush'>;
}

export class Deadline {
  hasExpired = false;
  readonly #core: DeadlineParts;
  /** Set from the deadline until the close has ended after all. */
  #error: ExecPlaceError | undefined;
  readonly #rejecters = new Set<(error: ExecPlaceError) => void>();

  constructor(core: DeadlineParts) {
    this.#core = core;
  }

  /** Settles as the promise does, or rejects at the deadline. It is for the program's waits that are no job's `done`. */
  bound<Value>(promise: Promise<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (this.#error) reject(this.#error);
      else this.#rejecters.add(reject);
      promise.then(resolve, reject).then(() => this.#rejecters.delete(reject));
    });
  }

  /** Abandons the unfinished work, and rejects the program's waits for it. */
  expire(timeoutMs: number): void {
    if (this.hasExpired) return;
    this.hasExpired = true;
    const { failures, lanes, pending, sequencer } = this.#core;
    sequencer.pollAndFlush();
    const jobs = [...pending.jobs].filter(({ hasOutcome }) => !hasOutcome);
    const message = `The scheduler did not close within ${timeoutMs} ms. ${describeUnfinished(lanes, jobs)}`;
    const error = new ExecPlaceError('TIMED_OUT', message, unreportedIn(failures));
    this.#error = error;

    const failure = failures.record(error);
    for (const job of jobs) sequencer.abandon(job, error);
    lanes.abandon(failure);
    for (const reject of this.#rejecters) reject(error);
  }

  /** The close has ended, so there is nothing left to wait for. */
  onClosed(): void {
    this.#error = undefined;
  }
}

/** The failures that the close would have reported, as a cause. */
function unreportedIn(failures: FailureLog): ErrorOptions {
  try {
    failures.report(undefined, Infinity);
    return {};
  } catch (cause) {
    return { cause };
  }
}

function describeUnfinished({ timelines }: LaneClient, jobs: readonly Job[]): string {
  const onGpu = TaskLog.describe(timelines.map(({ log }) => log))?.text;
  const onHost = jobs.filter(({ hasStarted, endsAt }) => hasStarted && !endsAt);
  const listed = [...onHost.slice(0, MOST_LISTED), ...(onHost.length > MOST_LISTED ? ['…'] : [])];
  const dropped = jobs.filter(({ hasStarted, number }) => !hasStarted && number > 0).length;
  const sentences = [
    timelines.some(({ backlog }) => backlog > 0) &&
      `Unfinished on the GPU: ${onGpu ?? 'copies, or waits for other streams'}`,
    onHost.length > 0 && `Running on the host: ${listed.join(', ')}`,
    dropped > 0 && `${dropped} ${dropped === 1 ? 'task' : 'tasks'} had not started`,
  ].filter(Boolean);
  return (
    sentences.join('. ') || 'No task was left, but freeing its memory and kernels waits for the whole device'
  );
}
