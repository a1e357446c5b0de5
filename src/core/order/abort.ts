// Cancelling tasks through an AbortSignal.
import { addAbortListener } from 'node:events';
import { ExecPlaceError } from '../../../native/errors.js';
import { invalid } from '../../../places/validation.js';
import type { Job } from '../job.js';
import type { Sequencer } from './sequencer.js';

type Canceller = Pick<Sequencer, 'cancel'>;

interface Watch {
  readonly jobs: Map<Job, Canceller>;
  readonly listener: Disposable;
}

/** A signal gets one listener, however many jobs it has. It may be one request's signal, or a whole server's. */
const watches = new WeakMap<AbortSignal, Watch>();

export function checkSignal(signal: unknown): AbortSignal | undefined {
  if (signal === undefined || signal instanceof AbortSignal) return signal;
  throw invalid('signal', 'an AbortSignal', signal);
}

export function abortError({ reason }: AbortSignal): ExecPlaceError {
  const message = reason instanceof Error ? reason.message : 'its signal was aborted';
  return new ExecPlaceError('ABORTED', message, { cause: reason });
}

/** Call this just before the job is submitted. */
export function cancelOnAbort(job: Job, signal: AbortSignal, sequencer: Canceller): void {
  if (signal.aborted) {
    sequencer.cancel(job, abortError(signal));
    return;
  }
  const { jobs, listener } = watches.get(signal) ?? watch(signal);
  jobs.set(job, sequencer);
  job.onOutcome(() => {
    jobs.delete(job);
    if (jobs.size > 0) return;
    // Node.js never collects a signal from `AbortSignal.any` while it has a listener.
    listener[Symbol.dispose]();
    watches.delete(signal);
  });
}

function watch(signal: AbortSignal): Watch {
  const jobs = new Map<Job, Canceller>();
  const cancelAll = () => {
    const error = abortError(signal);
    for (const [job, sequencer] of jobs) sequencer.cancel(job, error);
  };
  // Unlike a listener from `addEventListener`, this one runs even if an earlier listener stops the event.
  const made = { jobs, listener: addAbortListener(signal, cancelAll) };
  watches.set(signal, made);
  return made;
}
