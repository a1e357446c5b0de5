// Cancelling tasks through an AbortSignal.
import { addAbortListener } from 'node:events';
import { ExecPlaceError } from '../../../native/errors.js';
import { invalid } from '../../../places/validation.js';
import type { Job } from '../job.js';
import type { Sequencer } from './sequencer.js';

/** One listener for each signal, however many tasks it has. A signal may be one request's, or the whole server's. */
const watched = new WeakMap<AbortSignal, Watch>();

interface Watch {
  readonly jobs: Map<Job, Sequencer>;
  readonly listener: Disposable;
}

export function checkSignal(signal: unknown): AbortSignal | undefined {
  if (signal === undefined || signal instanceof AbortSignal) return signal;
  throw invalid('signal', 'an AbortSignal', signal);
}

export function abortion({ reason }: AbortSignal): ExecPlaceError {
  const message = reason instanceof Error ? reason.message : 'its signal was aborted';
  return new ExecPlaceError('ABORTED', message, { cause: reason });
}

/** For a job that is about to be submitted. */
export function cancelOnAbort(job: Job, signal: AbortSignal, sequencer: Sequencer): void {
  if (signal.aborted) {
    sequencer.cancel(job, abortion(signal));
    return;
  }
  const { jobs, listener } = watched.get(signal) ?? watch(signal);
  jobs.set(job, sequencer);
  job.whenDecided(() => {
    jobs.delete(job);
    if (jobs.size > 0) return;
    // Node.js never collects a signal from `AbortSignal.any` while it has a listener.
    listener[Symbol.dispose]();
    watched.delete(signal);
  });
}

function watch(signal: AbortSignal): Watch {
  const jobs = new Map<Job, Sequencer>();
  const cancelAll = () => {
    const error = abortion(signal);
    for (const [job, sequencer] of jobs) sequencer.cancel(job, error);
  };
  // Unlike addEventListener's, this one runs even if an earlier listener stops the event.
  const made = { jobs, listener: addAbortListener(signal, cancelAll) };
  watched.set(signal, made);
  return made;
}
