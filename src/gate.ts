import { endOfLongTurn } from './turn.js';

const OPEN = Promise.resolve();

/**
 * Lets callers in one by one, so that each has submitted before the room is judged for the next.
 *
 * A loop passes once for each task, and what that allocates is paid for in pauses of the whole thread. So a caller who
 * finds room, and nobody ahead, gets a promise that is made already.
 */
export class Gate {
  readonly #hasRoom: () => boolean;
  readonly #until: (condition: () => boolean) => Promise<void>;
  /** The callers that have yet to go on, and what the last of them awaits. */
  #callers = 0;
  #latest: Promise<void> = OPEN;

  constructor(hasRoom: () => boolean, until: (condition: () => boolean) => Promise<void>) {
    this.#hasRoom = hasRoom;
    this.#until = until;
  }

  pass(): Promise<void> {
    const isClear = this.#callers++ === 0 && endOfLongTurn() === undefined && this.#hasRoom();
    this.#latest = isClear ? OPEN : this.#admit(this.#latest);
    // This comes just before the caller's own reaction.
    this.#latest.then(this.#leave);
    return this.#latest;
  }

  readonly #leave = (): void => {
    this.#callers--;
  };

  async #admit(earlier: Promise<void>): Promise<void> {
    await earlier;
    await endOfLongTurn();
    if (!this.#hasRoom()) await this.#until(this.#hasRoom);
  }
}
