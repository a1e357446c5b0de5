import type { Failure } from '../order/failure.js';
import type { Clock } from './clock.js';
import type { Track } from './track.js';

/** The name of one operation on the GPU: its track, and its position there. */
export class Mark {
  readonly track: Track;
  readonly position: number;
  /** Orders the marks of all tracks by when they were planned. */
  readonly stamp: number;
  /** What comes before it on other tracks. */
  readonly clock: Clock;

  constructor(track: Track, position: number, stamp: number, clock: Clock) {
    this.track = track;
    this.position = position;
    this.stamp = stamp;
    this.clock = clock;
  }

  /** As far as the scheduler has heard. */
  get isComplete(): boolean {
    return this.position <= this.track.completed;
  }

  get failure(): Failure | undefined {
    return this.track.failureAt(this.position);
  }
}

/** Adds a mark to a list that has at most one for each track: the later of two implies the earlier. */
export function include(marks: Mark[], mark: Mark | undefined): void {
  if (mark === undefined || mark.isComplete) return;
  for (let i = 0; i < marks.length; i++) {
    const other = marks[i] as Mark;
    if (other.track !== mark.track) continue;
    if (other.position < mark.position) marks[i] = mark;
    return;
  }
  marks.push(mark);
}

export function includeAll(marks: Mark[], others: readonly Mark[]): void {
  for (let i = 0; i < others.length; i++) include(marks, others[i]);
}

export function completionOf(marks: readonly Mark[]): Promise<unknown> {
  return Promise.all(
    marks.map((mark) => new Promise<void>((resolve) => mark.track.whenComplete(mark, resolve))),
  );
}
