import type { Task } from '../executor.js';

/** Several jobs that the program sees as one task. */
export class TaskGroup implements Task {
  readonly #members: readonly Task<unknown>[];
  #done: Promise<void> | undefined;

  constructor(members: readonly Task<unknown>[]) {
    this.#members = members;
  }

  /** Settles after all of them, with the first one's failure. */
  get done(): Promise<void> {
    this.#done ??= Promise.allSettled(this.#members.map(({ done }) => done)).then((outcomes) => {
      for (const outcome of outcomes) {
        if (outcome.status === 'rejected') throw outcome.reason;
      }
    });
    return this.#done;
  }
}

export function together(tasks: readonly Task<unknown>[]): Task<unknown> {
  return tasks.length === 1 ? (tasks[0] as Task<unknown>) : new TaskGroup(tasks);
}
