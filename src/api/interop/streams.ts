// Starting after a caller's stream, and finishing into one.
import { checkOptions } from '../../../places/validation.js';
import { type Action, Job } from '../../core/job.js';
import { checkMayAwaitAll } from '../../core/order/deadlock.js';
import { checkStream, type ForeignStream } from '../../core/plan/stream-interop.js';
import { MarkSet } from '../../device/streams/sync-point-set.js';
import { SCHEDULER } from '../../support/failure.js';
import type { Runtime } from '../runtime.js';
import type { StreamOptions } from './interop.js';

function checkCall(runtime: Runtime, call: string, stream: bigint, options: StreamOptions): ForeignStream {
  checkOptions(call, options, ['device']);
  runtime.checkOpen();
  runtime.recording?.refuse(`${call}()`, 'Call it before or after graph.launch()');
  return checkStream(stream, options.device ?? 0);
}

export function startAfter(runtime: Runtime, stream: bigint, options: StreamOptions): void {
  const foreign = checkCall(runtime, 'startAfter', stream, options);
  runtime.sequencer.closeWindow();
  runtime.floor.add(runtime.border.markAfter(foreign));
  runtime.engine.flush();
}

export async function finishInto(runtime: Runtime, stream: bigint, options: StreamOptions): Promise<void> {
  const foreign = checkCall(runtime, 'finishInto', stream, options);
  checkMayAwaitAll('finishInto()', runtime);
  const { serial } = runtime.sequencer;
  const job = new Job(new Finish(runtime, foreign), []);
  runtime.sequencer.submit(job);
  await job.done;
  runtime.ledger.failures.report(SCHEDULER, serial);
}

/** It is a job so that a close of the scheduler waits for it. */
class Finish implements Action {
  readonly tally = undefined;
  readonly #runtime: Runtime;
  readonly #stream: ForeignStream;
  readonly #planned: Promise<void>;
  #marks: MarkSet | undefined;

  constructor(runtime: Runtime, stream: ForeignStream) {
    this.#runtime = runtime;
    this.#stream = stream;
    this.#planned = runtime.marksSoFar().then((marks) => {
      this.#marks = marks;
    });
  }

  obstacle(): Promise<void> | undefined {
    return this.#marks ? undefined : this.#planned;
  }

  plan(): Promise<void> {
    // A new set at each attempt, which leaves out what has completed since.
    const needs = new MarkSet();
    needs.addAll(this.#marks as MarkSet);
    return this.#runtime.border.makeWait(this.#stream, needs);
  }

  describe(): string {
    return 'The finishInto()';
  }
}
