// The debug option: a GPU task is planned only when the one before it is over.
import type { Action, Job } from '../../core/job.js';
import { Postponement } from '../../core/plan-result.js';
import { Queue } from '../../support/queue.js';

export class SingleFile {
  #isTaken = false;
  readonly #waiting = new Queue<() => void>();

  /** The result is no launch to replay's eyes, so it is never gathered. */
  wrap(action: Action): Action {
    return {
      tally: action.tally,
      account: action.account,
      code: action.code,
      obstacle: (job) => action.obstacle(job),
      plan: (job) => this.#plan(job, action),
      describe: (job) => action.describe(job),
    };
  }

  #plan(job: Job, action: Action): Promise<unknown> {
    if (this.#isTaken) throw new Postponement(new Promise<void>((resolve) => this.#waiting.push(resolve)));
    const rest = action.plan(job);
    job.hasStarted = true;
    this.#isTaken = true;
    return Promise.resolve(rest).finally(async () => {
      await job.mark?.completion();
      this.#isTaken = false;
      this.#callNext();
    });
  }

  /** The one that is called may fail, or lack memory, and so not take its turn. */
  async #callNext(): Promise<void> {
    while (!this.#isTaken && this.#waiting.size > 0) {
      this.#waiting.shift()?.();
      await undefined;
    }
  }
}
