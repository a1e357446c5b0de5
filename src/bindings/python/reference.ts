import { addon, type Handle } from '../../../native/binding.js';

/** Keeps one object alive in Python: until it is closed and no task needs it, or else until it is collected. */
export class Reference {
  readonly id: number;
  isClosed = false;
  /** Python drops the object once nothing holds this. */
  readonly handle: Handle<'request'>;
  #tasks = 0;

  constructor(id: number) {
    this.id = id;
    this.handle = addon.postWhenDropped(JSON.stringify(['drop', id]));
  }

  /** Plain calls need none of this: they and the drop go to one thread, in order. */
  enterTask(): void {
    this.#tasks++;
  }

  leaveTask(): void {
    this.#tasks--;
    this.#dropIfUnused();
  }

  close(): void {
    this.isClosed = true;
    this.#dropIfUnused();
  }

  #dropIfUnused(): void {
    if (this.isClosed && this.#tasks === 0) addon.drop([this.handle]);
  }
}
