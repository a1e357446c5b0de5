import { partitionPoint } from '../../support/search.js';

/** Unlike a listener, it asks for no event and no wake-up. It hears of its tasks' end whenever that is next seen. */
export interface Watcher {
  onSettled(tasks: number, hasFailed: boolean): void;
}

/**
 * The watchers of one stream's operations, in the order of their positions. Every task in flight is here. An object for
 * each would be copied in every minor collection, so an entry is an index into three arrays.
 */
export class Watchers {
  readonly #positions: number[] = [];
  readonly #watchers: Watcher[] = [];
  readonly #tasks: number[] = [];
  /** The entries before this one are settled. */
  #head = 0;

  /** The position must be later than all that are settled. */
  add(position: number, watcher: Watcher, tasks: number): void {
    const positions = this.#positions;
    const last = positions.length - 1;
    if (last < this.#head) this.#append(position, watcher, tasks);
    else if (position < (positions[last] as number)) this.#insert(position, watcher, tasks);
    else if (position === positions[last] && watcher === this.#watchers[last])
      (this.#tasks[last] as number) += tasks;
    else this.#append(position, watcher, tasks);
  }

  #append(position: number, watcher: Watcher, tasks: number): void {
    this.#positions.push(position);
    this.#watchers.push(watcher);
    this.#tasks.push(tasks);
  }

  /** A body gets its outcome after the launches that follow it on its stream. */
  #insert(position: number, watcher: Watcher, tasks: number): void {
    const index = partitionPoint(this.#positions, (other) => other <= position);
    this.#positions.splice(index, 0, position);
    this.#watchers.splice(index, 0, watcher);
    this.#tasks.splice(index, 0, tasks);
  }

  settleThrough(last: number, failures: { failureAt(position: number): unknown }): void {
    const positions = this.#positions;
    let head = this.#head;
    for (; head < positions.length && (positions[head] as number) <= last; head++) {
      const hasFailed = failures.failureAt(positions[head] as number) !== undefined;
      (this.#watchers[head] as Watcher).onSettled(this.#tasks[head] as number, hasFailed);
    }
    if (head > 0 && 2 * head >= positions.length) {
      for (const column of [positions, this.#watchers, this.#tasks]) column.splice(0, head);
      head = 0;
    }
    this.#head = head;
  }
}
