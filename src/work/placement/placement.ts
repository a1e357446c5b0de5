import type { DataPlace } from '../../../places/data-place.js';
import type { Copy, DataAccess, DataState } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import { Shortage } from '../../device/memory/allocation-failure.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Station } from '../../device/streams/place-runtime.js';
import { MarkSet } from '../../device/streams/sync-point-set.js';
import type { Account } from '../../support/failure.js';
import type { Times } from './perf-model.js';
import type { Post } from './place-load.js';
import type { Lobby } from './placer.js';
import type { Waiter } from './ready-queue.js';
import { SharedTally } from './shared-counters.js';

/** Two events are a fair part of a task this short, so only some of those are timed. */
const SHORT_MS = 0.05;
const TIME_ONE_IN = 7;

/** One task that may run at any of several places. */
export interface Prospect {
  readonly posts: readonly Post[];
  readonly times: Times;
  readonly accesses: readonly DataAccess[];
  /** Stands for all, until there is a choice. */
  readonly action: Action;
  actionAt(post: Post): Action;
}

/**
 * The action of such a task. In its turn it waits in line for a place, as at any obstacle, and from then on it passes
 * each call to that place's ordinary action.
 */
export class Choice implements Action, Waiter {
  readonly tally: SharedTally;
  readonly account: Account | undefined;
  readonly code: object | undefined;
  readonly times: Times;
  inputPlace: DataPlace | undefined = undefined;
  serial = 0;
  stagedBytes = 0;
  overtaken = 0;

  readonly #lobby: Lobby;
  readonly #prospect: Prospect;
  #action: Action;
  #stage: 'submitted' | 'waiting' | 'booked' | 'starved' | 'planned' | 'over' = 'submitted';
  #post: Post | undefined;
  #endWait: (() => void) | undefined;

  constructor(lobby: Lobby, prospect: Prospect) {
    this.tally = new SharedTally(prospect.posts.map(({ site }) => site.station));
    this.account = prospect.action.account;
    this.code = prospect.action.code;
    this.times = prospect.times;
    this.#lobby = lobby;
    this.#prospect = prospect;
    this.#action = prospect.action;
  }

  get isWaiting(): boolean {
    return this.#stage === 'waiting';
  }

  obstacle(job: Job): Promise<unknown> | undefined {
    if (this.#stage === 'submitted') this.#joinLine(job);
    if (!this.isWaiting) return this.#action.obstacle(job);
    return new Promise<void>((resolve) => {
      this.#endWait = resolve;
    });
  }

  #joinLine(job: Job): void {
    this.#stage = 'waiting';
    this.serial = job.serial;
    this.inputPlace = inputPlaceOf(job.accesses);
    this.stagedBytes = this.#bytesToRead((copy) => copy.place.kind !== 'host');
    job.whenDecided(() => {
      if (this.#stage !== 'planned') this.#leave();
    });
    this.#lobby.enter(this, this.#prospect.posts, this.#awaitedElsewhere());
  }

  /** The unfinished work that it must follow, and that is at none of its places or waits for such work. */
  #awaitedElsewhere(): Mark[] {
    const { accesses, posts } = this.#prospect;
    const marks = new MarkSet();
    for (const { data, writes } of accesses) {
      marks.add(data.writer);
      if (writes) marks.addAll(data.readers);
    }
    const isOther = (station: Station | undefined) => posts.every(({ site }) => site.station !== station);
    return marks.toArray().filter(({ track, clock }) => isOther(track.station) || clock.ties.some(isOther));
  }

  assign(post: Post): void {
    this.#post = post;
    this.#action = this.#prospect.actionAt(post);
    this.#stage = 'booked';
    post.book(this.times, 1);
    this.tally.narrowTo(post.site.station);
    this.#endWait?.();
  }

  plan(job: Job): Promise<unknown> | undefined {
    try {
      const rest = this.#action.plan(job);
      this.#watch(job.mark as Mark, job.number);
      return rest;
    } catch (reason) {
      if (reason instanceof Shortage) {
        this.#moveTo('starved');
        this.#lobby.moveOn();
      }
      throw reason;
    }
  }

  #watch(mark: Mark, number: number): void {
    const post = this.#post as Post;
    this.#moveTo('planned');
    if ((this.times.measuredAt(post)?.usual ?? Infinity) > SHORT_MS || number % TIME_ONE_IN === 0)
      mark.track.timeLatest((interval) => interval && this.times.record(post, interval.end - interval.start));
    mark.track.whenComplete(mark, () => this.#leave());
  }

  /** At the end of its work, or if it fails or is cancelled before it has any. */
  #leave(): void {
    // A body may be decided after the end of its work.
    if (this.#stage === 'over') return;
    this.#moveTo('over');
    this.#post?.book(this.times, -1);
    this.#endWait?.();
    this.#lobby.moveOn();
  }

  #moveTo(stage: 'starved' | 'planned' | 'over'): void {
    const post = this.#post;
    if (post && (this.#stage === 'starved' || this.#stage === 'planned')) post[this.#stage]--;
    if (post && stage !== 'over') post[stage]++;
    this.#stage = stage;
  }

  awaitedAt({ site }: Post): number {
    const countTo = (mark: Mark | undefined) =>
      mark?.track.group === site.compute ? mark.position - mark.track.completed : 0;
    let count = 0;
    for (const { data, writes } of this.#prospect.accesses) {
      count = Math.max(count, countTo(data.writer));
      for (let i = 0; writes && i < data.readers.size; i++)
        count = Math.max(count, countTo(data.readers.at(i)));
    }
    return count;
  }

  bytesMissingAt({ site }: Post): number {
    return this.#bytesToRead((copy) => copy.place === site.dataPlace);
  }

  /** Of the inputs that have no such copy. A fill is made anywhere, and a named data place is the same for all. */
  #bytesToRead(isAtHand: (copy: Copy) => boolean): number {
    let bytes = 0;
    for (const { data, reads, at } of this.#prospect.accesses) {
      if (!reads || at !== undefined || data.fill) continue;
      if (!data.copies.some((copy) => copy?.isValid && isAtHand(copy))) bytes += data.bytes;
    }
    return bytes;
  }

  describe(job: Job): string {
    return this.#action.describe(job);
  }
}

function inputPlaceOf(accesses: readonly DataAccess[]): DataPlace | undefined {
  let largest: DataState | undefined;
  for (const { data, reads } of accesses) {
    if (reads && data.bytes > (largest?.bytes ?? 0)) largest = data;
  }
  return largest?.origin?.place;
}
