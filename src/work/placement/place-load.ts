import type { Site } from '../../device/streams/place-runtime.js';
import type { Times } from './perf-model.js';
import type { Candidate } from './policy.js';

/** A site as the policy sees it. All the sets of places that it is in share its load. */
export class Post implements Candidate {
  static readonly #bySite = new WeakMap<Site, Post>();

  readonly site: Site;
  readonly smCount: number;
  readonly booked = new Map<Times, number>();
  /** Of the booked tasks, those that are on a stream and those that lack memory. */
  planned = 0;
  starved = 0;
  #tasks = 0;

  private constructor(site: Site) {
    this.site = site;
    this.smCount = site.station.place.smCount;
  }

  static at(site: Site): Post {
    const post = Post.#bySite.get(site) ?? new Post(site);
    Post.#bySite.set(site, post);
    return post;
  }

  get streams(): number {
    return this.site.compute.capacity;
  }

  get otherTasks(): number {
    let tasks = -this.planned;
    for (const track of this.site.compute.tracks) tasks += track.unfinishedTasks;
    return Math.max(tasks, 0);
  }

  get isStalled(): boolean {
    return this.starved === this.#tasks;
  }

  book(times: Times, change: 1 | -1): void {
    const count = (this.booked.get(times) ?? 0) + change;
    if (count > 0) this.booked.set(times, count);
    else this.booked.delete(times);
    this.#tasks += change;
  }
}
