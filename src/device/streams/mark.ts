import type { Failure } from '../../support/failure.js';
import type { Track } from './timeline.js';
import type { Clock } from './vector-clock.js';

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

  /** Whether it is known to end no earlier than the other. */
  follows(other: Mark): boolean {
    return other.track === this.track ? other.position <= this.position : this.clock.covers(other);
  }

  completion(): Promise<void> {
    return new Promise((resolve) => this.track.whenComplete(this, resolve));
  }

  get failure(): Failure | undefined {
    return this.track.failureAt(this.position);
  }
}
