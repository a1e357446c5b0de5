import type { ContextPlace } from '../../../places/context-place.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';

/**
 * Counts one task at every place that may get it, until one does. So each place's backpressure and `queueLimit` see
 * it, and none of the places finishes closing while it may still be needed.
 */
export class SharedCounters implements QueueCounters {
  /** Unused: each place has its own. */
  credits = 0;
  #queues: readonly QueueCounters[];
  #unfinished = 0;
  #cancelled = 0;

  constructor(queues: readonly QueueCounters[]) {
    this.#queues = queues;
  }

  get places(): ContextPlace[] {
    return this.#queues.flatMap(({ places = [] }) => places);
  }

  get unfinished(): number {
    return this.#unfinished;
  }

  set unfinished(count: number) {
    for (const queue of this.#queues) queue.unfinished += count - this.#unfinished;
    this.#unfinished = count;
  }

  get cancelled(): number {
    return this.#cancelled;
  }

  set cancelled(count: number) {
    for (const queue of this.#queues) queue.cancelled += count - this.#cancelled;
    this.#cancelled = count;
  }

  /** Moves the count to the chosen place. The task must not be cancelled. */
  narrowTo(place: QueueCounters): void {
    const { unfinished } = this;
    this.unfinished = 0;
    this.#queues = [place];
    this.unfinished = unfinished;
  }
}
