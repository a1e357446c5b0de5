import { endOfLongTurn } from './turn.js';

const OPEN = Promise.resolve();

/** Whether a queue is below this share of its depth. */
export type Room = (share: number) => boolean;

/** A full queue drains to this. Otherwise each task that ends would wake the loop, to submit a batch of one. */
const REFILL_SHARE = 15 / 16;

/**
 * Lets callers in one by one, so that each has submitted before the room is judged for the next.
 *
 * A loop passes once for each task, and what that allocates is paid for in pauses of the whole thread. So a caller who
 * finds room, and nobody ahead, gets a promise that is made already.
 */
export class Gate {
  readonly #hasRoom: Room;
  readonly #until: (condition: () => boolean) => Promise<void>;
  /** The callers that have yet to go on, and what the last of them awaits. */
  #callers = 0;
  #latest: Promise<void> = OPEN;

  constructor(hasRoom: Room, until: (condition: () => boolean) => Promise<void>) {
    this.#hasRoom = hasRoom;
    this.#until = until;
  }

  pass(): Promise<void> {
    const isClear = this.#callers++ === 0 && endOfLongTurn() === undefined && this.#hasRoom(1);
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
    if (!this.#hasRoom(1)) await this.#until(() => this.#hasRoom(REFILL_SHARE));
  }
}
