import { throwFirstFailure } from '../../../places/closing.js';
import { Job } from '../../core/job.js';
import { guarded } from '../../core/order/await-guard.js';
import type { Task } from './task.js';

/** Several jobs that the program sees as one task. */
export class TaskGroup implements Task {
  readonly #members: readonly Task<unknown>[];
  /** The members' promises that `#done` was made of. */
  #promises: readonly Promise<unknown>[] = [];
  #done: Promise<void> | undefined;

  constructor(members: readonly Task<unknown>[]) {
    this.#members = members;
    for (const member of members) {
      if (member instanceof Job) member.joinGroup(members as readonly Job[]);
    }
  }

  /** Settles after all of them, with the first one's failure. */
  get done(): Promise<void> {
    // Each member is asked every time, since the deadlock check runs when a host body asks for a job's `done`.
    const promises = this.#members.map(({ done }) => done);
    if (!this.#done || promises.some((promise, at) => promise !== this.#promises[at])) {
      this.#promises = promises;
      const jobs = this.#members.filter((member) => member instanceof Job);
      this.#done = guarded(Promise.allSettled(promises).then(throwFirstFailure), {
        what: jobs[0] ?? '',
        jobs,
      });
    }
    return this.#done;
  }
}

export function together(tasks: readonly Task<unknown>[]): Task<unknown> {
  return tasks.length === 1 ? (tasks[0] as Task<unknown>) : new TaskGroup(tasks);
}
