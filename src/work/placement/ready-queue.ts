import { Queue } from '../../support/queue.js';
import type { Post } from './place-load.js';
import { type Applicant, LOOKAHEAD, nextMatch } from './policy.js';

export interface Waiter extends Applicant<Post> {
  overtaken: number;
  readonly serial: number;
  /** The host memory that its inputs hold until they are uploaded. */
  readonly stagedBytes: number;
  /** False once it is cancelled. */
  readonly isWaiting: boolean;
  assign(post: Post): void;
}

/** Beyond these, a longer line makes no better choices. */
const AMPLE_TASKS = 8 * LOOKAHEAD;
const AMPLE_BYTES = 256 * 2 ** 20;

/** The tasks whose turn has come, and which wait for one of the same places. */
export class Line {
  readonly posts: readonly Post[];
  #front: Waiter[] = [];
  readonly #rest = new Queue<Waiter>();
  #expected = 0;
  #stagedBytes = 0;

  constructor(posts: readonly Post[]) {
    this.posts = posts;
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

  /** It counts from now on, but can get a place only once it is added. */
  expect(waiter: Waiter): void {
    this.#expected++;
    this.#stagedBytes += waiter.stagedBytes;
  }

  add(waiter: Waiter): void {
    this.#expected--;
    this.#rest.push(waiter);
  }

  /** Gives one task its place, if any is to go now. */
  advance(): boolean {
    this.#refill();
    const match = nextMatch(this.#front, this.length - this.#expected, this.posts);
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
      this.#front = this.#front.filter((waiter) => this.#keeps(waiter));
    while (this.#front.length < LOOKAHEAD && this.#rest.size > 0) {
      const waiter = this.#rest.shift() as Waiter;
      if (this.#keeps(waiter)) this.#front.push(waiter);
    }
  }

  #keeps({ isWaiting, stagedBytes }: Waiter): boolean {
    if (!isWaiting) this.#stagedBytes -= stagedBytes;
    return isWaiting;
  }
}
