import { throwFirstFailure } from '../../../places/closing.js';
import type { Task } from '../../api/executors/executor.js';
import { Job } from '../../core/job.js';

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
    // Asked each time, since that is how a job learns that a body awaits it, and refuses one that must not.
    const promises = this.#members.map(({ done }) => done);
    if (!this.#done || promises.some((promise, at) => promise !== this.#promises[at])) {
      this.#promises = promises;
      this.#done = Promise.allSettled(promises).then(throwFirstFailure);
    }
    return this.#done;
  }
}

export function together(tasks: readonly Task<unknown>[]): Task<unknown> {
  return tasks.length === 1 ? (tasks[0] as Task<unknown>) : new TaskGroup(tasks);
}
