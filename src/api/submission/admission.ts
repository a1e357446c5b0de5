import { ExecPlaceError } from '../../../native/errors.js';
import type { LiveSink } from './live-sink.js';
import type { JobSink } from './sink.js';

/** Whether a scheduler takes calls, and which sink their jobs go to. */
export class Admission {
  /** Runs a job even during a recording. That suits only a job with no effect that the program can see, such as a split. */
  readonly live: LiveSink;
  #sink: JobSink;

  constructor(live: LiveSink) {
    this.live = live;
    this.#sink = live;
  }

  get sink(): JobSink {
    return this.#sink;
  }

  get isOpen(): boolean {
    return this.live.isOpen;
  }

  checkOpen(): void {
    if (!this.live.isOpen) throw new ExecPlaceError('CLOSED', 'The scheduler is closed');
  }

  /** Sends the jobs of a synchronous function to another sink. */
  redirect<Result>(sink: JobSink, action: () => Result): Result {
    this.#sink = sink;
    try {
      return action();
    } finally {
      this.#sink = this.live;
    }
  }
}
