// Cancelling tasks through an AbortSignal.
import { addAbortListener } from 'node:events';
import { ExecPlaceError } from '../../../native/errors.js';
import { invalid } from '../../../places/validation.js';
import type { Job } from '../job.js';
import type { Sequencer } from './sequencer.js';

type Cancel = (error: ExecPlaceError) => void;

interface Watch {
  readonly cancels: Set<Cancel>;
  readonly listener: Disposable;
}

/** A signal gets one listener, however much it may cancel. It may be one request's signal, or a whole server's. */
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
export function cancelOnAbort(job: Job, signal: AbortSignal, sequencer: Pick<Sequencer, 'cancel'>): void {
  if (signal.aborted) sequencer.cancel(job, abortError(signal));
  else job.onOutcome(onAbort(signal, (error) => sequencer.cancel(job, error)));
}

/** Calls `cancel` when the signal aborts, which it must not have done yet. Returns the function that stops watching. */
export function onAbort(signal: AbortSignal, cancel: Cancel): () => void {
  const { cancels, listener } = watches.get(signal) ?? watch(signal);
  cancels.add(cancel);
  return () => {
    if (!cancels.delete(cancel) || cancels.size > 0) return;
    // Node.js never collects a signal from `AbortSignal.any` while it has a listener.
    listener[Symbol.dispose]();
    watches.delete(signal);
  };
}

function watch(signal: AbortSignal): Watch {
  const cancels = new Set<Cancel>();
  const cancelAll = () => {
    const error = abortError(signal);
    for (const cancel of cancels) cancel(error);
  };
  // Unlike a listener from `addEventListener`, this one runs even if an earlier listener stops the event.
  const made = { cancels, listener: addAbortListener(signal, cancelAll) };
  watches.set(signal, made);
  return made;
}
