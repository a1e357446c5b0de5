import { endOfLongTurn } from './turn.js';

const OPEN = Promise.resolve();

/** Whether a queue is filled to less than this share of its depth. */
export type Room = (share: number) => boolean;

/** A full queue admits nobody until it has drained to this share, so that the caller then submits many tasks at once. */
const REFILL_SHARE = 15 / 16;

/**
 * Admits the callers of `ready()` one by one, so that each has submitted its tasks before the next is checked for room.
 *
 * A loop passes the gate once for each task, and all that it allocates lengthens the garbage collector's pauses. So a
 * caller who finds room, and nobody ahead, gets a shared promise that is resolved already.
 */
export class Gate {
  readonly #hasRoom: Room;
  readonly #until: (condition: () => boolean) => Promise<void>;
  /** How many callers have yet to resume, and the promise that the last of them awaits. */
  #callers = 0;
  #latest: Promise<void> = OPEN;

  constructor(hasRoom: Room, until: (condition: () => boolean) => Promise<void>) {
    this.#hasRoom = hasRoom;
    this.#until = until;
  }

  pass(): Promise<void> {
    const isClear = this.#callers++ === 0 && endOfLongTurn() === undefined && this.#hasRoom(1);
    this.#latest = isClear ? OPEN : this.#admit(this.#latest);
    // Registered first, so it runs just before the caller resumes.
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
