import { Queue } from '../../support/queue.js';
import type { PlaceLoad } from './place-load.js';
import { LOOKAHEAD, nextMatch, type ReadyTask } from './policy.js';

export interface QueuedTask extends ReadyTask<PlaceLoad> {
  overtaken: number;
  readonly serial: number;
  /** How much host memory its inputs hold until they are uploaded. */
  readonly stagedBytes: number;
  /** False once it is cancelled. */
  readonly isWaiting: boolean;
  assign(place: PlaceLoad): void;
}

// Beyond either of these, a longer queue makes no better choices, so backpressure stops the program there.
const AMPLE_TASKS = 8 * LOOKAHEAD;
const AMPLE_BYTES = 256 * 2 ** 20;

/** The ready tasks that wait for one of the same set of places. The policy sees only the first `LOOKAHEAD` of them. */
export class ReadyQueue {
  readonly places: readonly PlaceLoad[];
  #front: QueuedTask[] = [];
  readonly #rest = new Queue<QueuedTask>();
  #expected = 0;
  #stagedBytes = 0;

  constructor(places: readonly PlaceLoad[]) {
    this.places = places;
  }

  get length(): number {
    return this.#front.length + this.#rest.size + this.#expected;
  }

  get isAmple(): boolean {
    return this.length >= AMPLE_TASKS || this.#stagedBytes >= AMPLE_BYTES;
  }

  get firstSerial(): number {
    return (this.#front[0] ?? this.#rest.first)?.serial ?? Infinity;
  }

  /** The task counts in the queue's length from now on, but can get a place only after `add`. */
  expect(task: QueuedTask): void {
    this.#expected++;
    this.#stagedBytes += task.stagedBytes;
  }

  add(task: QueuedTask): void {
    this.#expected--;
    this.#rest.push(task);
  }

  /** Gives one task its place, if any is to go now. */
  advance(): boolean {
    this.#refill();
    const match = nextMatch(this.#front, this.length - this.#expected, this.places);
    if (!match) return false;
    const { task, place } = match;
    const index = this.#front.indexOf(task);
    this.#front.splice(index, 1);
    for (const earlier of this.#front.slice(0, index)) earlier.overtaken++;
    this.#stagedBytes -= task.stagedBytes;
    task.assign(place);
    return true;
  }

  #refill(): void {
    if (this.#front.some(({ isWaiting }) => !isWaiting))
      this.#front = this.#front.filter((task) => this.#keeps(task));
    while (this.#front.length < LOOKAHEAD && this.#rest.size > 0) {
      const task = this.#rest.shift() as QueuedTask;
      if (this.#keeps(task)) this.#front.push(task);
    }
  }

  #keeps({ isWaiting, stagedBytes }: QueuedTask): boolean {
    if (!isWaiting) this.#stagedBytes -= stagedBytes;
    return isWaiting;
  }
}
