import type { ContextPlace } from '../../../places/context-place.js';
import { LOWEST_RANK } from '../../device/streams/precedence.js';
import type { PlaceStats } from '../../support/stats.js';
import { TaskCounters } from './task-counters.js';

/** The host takes any priority. It is counted at the levels of a GPU, so that they are few. */
const HIGHEST_HOST_PRIORITY = 5;

/** Beyond this many closed places, the figures of the earliest are added to `EARLIER_PLACES`. */
const MOST_CLOSED_PLACES = 64;

export const EARLIER_PLACES = 'earlier places';

/** The counters under one title. A place that has the title of a closed one continues them. */
class PlaceCounters {
  readonly title: string;
  readonly byPriority = new Map<number, TaskCounters>();
  place: WeakRef<ContextPlace> | undefined = undefined;

  constructor(title: string) {
    this.title = title;
  }

  at(priority: number): TaskCounters {
    let counters = this.byPriority.get(priority);
    if (counters === undefined) {
      counters = new TaskCounters();
      this.byPriority.set(priority, counters);
    }
    return counters;
  }

  get isFinal(): boolean {
    return !this.place?.deref()?.isOpen && [...this.byPriority.values()].every(({ isIdle }) => isIdle);
  }
}

/** One scheduler's task counters, by place and priority. */
export class TaskStats {
  readonly #host = new PlaceCounters('the host place');
  readonly #choices = new PlaceCounters('a choice of places');
  readonly #earlier = new PlaceCounters(EARLIER_PLACES);
  readonly #byTitle = new Map<string, PlaceCounters>();
  readonly #byPlace = new WeakMap<ContextPlace, PlaceCounters>();

  at({ place, rank }: { readonly place: ContextPlace; readonly rank: number }): TaskCounters {
    return (this.#byPlace.get(place) ?? this.#addPlace(place)).at(rank);
  }

  atHost(priority: number): TaskCounters {
    return this.#host.at(Math.min(Math.max(priority, LOWEST_RANK), HIGHEST_HOST_PRIORITY));
  }

  /** For tasks with a choice of places, until one takes them. */
  unplaced(rank: number): TaskCounters {
    return this.#choices.at(rank);
  }

  #addPlace(place: ContextPlace): PlaceCounters {
    const title = place.titled((name) => name);
    const counters = this.#byTitle.get(title) ?? new PlaceCounters(title);
    counters.place = new WeakRef(place);
    // The order is that of the latest place with each title.
    this.#byTitle.delete(title);
    const closed = [...this.#byTitle.values()].filter(({ isFinal }) => isFinal);
    for (const earliest of closed.slice(0, -MOST_CLOSED_PLACES)) this.#moveToEarlier(earliest);
    this.#byTitle.set(title, counters);
    this.#byPlace.set(place, counters);
    return counters;
  }

  #moveToEarlier({ title, byPriority, place }: PlaceCounters): void {
    for (const [priority, { done, failed, gpuMs }] of byPriority) {
      const sum = this.#earlier.at(priority);
      sum.done += done;
      sum.failed += failed;
      sum.gpuMs += gpuMs;
    }
    this.#byTitle.delete(title);
    // A place that is still closing may yet be given a task that had a choice.
    this.#byPlace.delete(place?.deref() as ContextPlace);
  }

  read(): PlaceStats[] {
    const now = performance.now();
    return [this.#host, ...this.#byTitle.values(), this.#choices, this.#earlier].flatMap(
      ({ title, byPriority }) =>
        [...byPriority]
          .sort(([a], [b]) => a - b)
          .map(([priority, counters]) => ({ place: title, priority, ...counters.read(now) })),
    );
  }
}
