import type { Action, Job } from '../../core/job.js';
import { Continuation, isDelay, type PlanResult, RetryAfter } from '../../core/plan-result.js';
import { Queue } from '../../support/queue.js';

/** The `debug` option's `CUDA_LAUNCH_BLOCKING`: a GPU task is planned only when the one before it is over. */
export class SerialLaunches {
  #isBusy = false;
  readonly #waiting = new Queue<() => void>();

  /** The new action has no launch descriptor, so that replay leaves its jobs alone. */
  wrap(action: Action): Action {
    return {
      counters: action.counters,
      scope: action.scope,
      code: action.code,
      precondition: (job) => action.precondition?.(job),
      plan: (job) => this.#plan(job, action),
      describe: (job) => action.describe(job),
    };
  }

  #plan(job: Job, action: Action): PlanResult {
    if (this.#isBusy) return new RetryAfter(new Promise<void>((resolve) => this.#waiting.push(resolve)));
    const planned = action.plan(job);
    if (isDelay(planned)) return planned;
    job.start();
    this.#isBusy = true;
    return new Continuation(
      Promise.resolve(planned.result).finally(async () => {
        await job.endsAt?.completion();
        this.#isBusy = false;
        this.#wakeNext();
      }),
    );
  }

  /** The job that is woken may fail or be delayed, so this goes on until one has started. */
  async #wakeNext(): Promise<void> {
    while (!this.#isBusy && this.#waiting.size > 0) {
      this.#waiting.shift()?.();
      await undefined;
    }
  }
}
