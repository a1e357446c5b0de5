import { addon, type Handle } from '../../../native/binding.js';

/** Keeps one Python object alive until this reference is closed and no task needs it, or is garbage collected. */
export class Reference {
  readonly id: number;
  isClosed = false;
  /** Dropping this handle, or collecting it, tells Python to drop the object. */
  readonly handle: Handle<'request'>;
  #taskCount = 0;
  #onDropped: (() => void) | undefined;

  constructor(id: number) {
    this.id = id;
    this.handle = addon.postWhenDropped(JSON.stringify(['drop', id]));
  }

  /** Counts a task that uses the object. Plain calls need no count: they and the drop go to one thread, in order. */
  enterTask(): void {
    this.#taskCount++;
  }

  leaveTask(): void {
    this.#taskCount--;
    this.#dropIfUnused();
  }

  close(): void {
    this.isClosed = true;
    this.#dropIfUnused();
  }

  /** `close`, for one caller that must know when the last task is over. */
  closeAndWait(): Promise<void> {
    return new Promise((resolve) => {
      this.#onDropped = resolve;
      this.close();
    });
  }

  #dropIfUnused(): void {
    if (!this.isClosed || this.#taskCount > 0) return;
    addon.drop([this.handle]);
    this.#onDropped?.();
  }
}
