import { ExecPlaceError } from '../../../native/errors.js';
import type { LiveSink } from './live-sink.js';
import type { JobSink } from './sink.js';

/** Whether a scheduler takes calls, and which sink their jobs go to. */
export class Admission {
  /**
   * Bypasses a recording. It is only for a split, and for a `set` whose target came from `sink.targetFor`. Any other job
   * would run once, and be missing from the graph.
   */
  readonly live: LiveSink;
  /** Only `redirect` changes it. */
  sink: JobSink;

  constructor(live: LiveSink) {
    this.live = live;
    this.sink = live;
  }

  get isOpen(): boolean {
    return this.live.isOpen;
  }

  checkOpen(): void {
    if (!this.live.isOpen) throw new ExecPlaceError('CLOSED', 'The scheduler is closed');
  }

  /** Sends the jobs of a synchronous function to another sink. */
  redirect<Result>(sink: JobSink, action: () => Result): Result {
    this.sink = sink;
    try {
      return action();
    } finally {
      this.sink = this.live;
    }
  }
}
