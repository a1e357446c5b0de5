import type { ContextPlace } from '../../../places/context-place.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import { PerfModels } from './perf-models.js';
import type { PlaceLoad } from './place-load.js';
import { type QueuedTask, ReadyQueue } from './ready-queue.js';

/** Gives places to one scheduler's tasks that may run at several, from what it has measured. All scopes share it. */
export class Placer {
  readonly models = new PerfModels();
  /** One for each set of places that has tasks waiting. */
  #queues: ReadyQueue[] = [];

  get isEmpty(): boolean {
    return this.#queues.length === 0;
  }

  /**
   * Queues a task, which may have its place by the time that this returns. It gets none until `awaited` are complete,
   * since it would only take the room of tasks that can run.
   */
  enqueue(task: QueuedTask, places: readonly PlaceLoad[], awaited: readonly SyncPoint[]): void {
    const queue = this.#queueFor(places);
    queue.expect(task);
    let left = awaited.length + 1;
    const countDown = () => {
      if (--left > 0) return;
      queue.add(task);
      this.assignPlaces();
    };
    for (const point of awaited) point.timeline.whenComplete(point, countDown);
    countDown();
  }

  #queueFor(places: readonly PlaceLoad[]): ReadyQueue {
    const isTheirs = (queue: ReadyQueue) =>
      queue.places.length === places.length && places.every((place) => queue.places.includes(place));
    let queue = this.#queues.find(isTheirs);
    if (!queue) {
      queue = new ReadyQueue(places);
      this.#queues.push(queue);
    }
    return queue;
  }

  /** Gives out places while there is room. Where queues share a place, the one with the oldest task goes first. */
  assignPlaces(): void {
    while (this.#queues.sort((a, b) => a.firstSerial - b.firstSerial).some((queue) => queue.advance()));
    this.#queues = this.#queues.filter(({ length }) => length > 0);
  }

  /** Whether so many tasks are queued for one of these places that `ready()` should wait. Undefined stands for all places. */
  isCrowdedAt(places: readonly (ContextPlace | undefined)[] | undefined): boolean {
    const isMeant = ({ tenant }: PlaceLoad) => places?.includes(tenant.place) ?? true;
    return this.#queues.some((queue) => queue.isAmple && queue.places.some(isMeant));
  }
}
