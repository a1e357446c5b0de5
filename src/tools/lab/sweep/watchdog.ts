import { addAbortListener } from 'node:events';
import { ExecPlaceError } from '../../../../native/errors.js';
import { messageOf } from '../../../../places/describing.js';
import { LONGEST_TIMER_MS } from '../../../../places/validation.js';
import { abortError } from '../../../core/order/abort.js';
import { duration, HANG_REMEDY } from '../result/wording.js';

/** Ends a trial as soon as a call of the workload throws or hangs, or the caller's signal aborts. */
export class Watchdog implements Disposable {
  readonly #halt = new AbortController();
  readonly #timeoutMs: number;
  readonly #timers: NodeJS.Timeout[] = [];
  readonly #abortListener: Disposable | undefined;

  constructor(timeoutMs: number, signal: AbortSignal | undefined) {
    this.#timeoutMs = Math.min(timeoutMs, LONGEST_TIMER_MS);
    if (signal?.aborted) throw abortError(signal);
    this.#abortListener = signal && addAbortListener(signal, () => this.#halt.abort(abortError(signal)));
  }

  /** Settles as `work` does, unless the trial ends first. */
  race<Result>(work: Promise<Result>): Promise<Result> {
    const { signal } = this.#halt;
    return new Promise((resolve, reject) => {
      addAbortListener(signal, () => reject(signal.reason));
      work.then(resolve, reject);
    });
  }

  /**
   * Wraps `action`, so that its failure or hang ends the trial. After that the wrapper throws, which unwinds whatever
   * loop calls it. Calls may queue behind each other, so they count as hung only if none ends within the timeout.
   */
  watch<Result>(subject: string, action: () => Result | Promise<Result>): () => Promise<Result> {
    const { signal } = this.#halt;
    let pending = 0;
    const timer = setTimeout(
      () => pending > 0 && this.#halt.abort(this.#hangError(subject)),
      this.#timeoutMs,
    );
    this.#timers.push(timer);

    return async () => {
      signal.throwIfAborted();
      if (pending++ === 0) timer.refresh();
      try {
        return await action();
      } catch (cause) {
        const code = cause instanceof ExecPlaceError ? cause.code : 'TASK_FAILED';
        this.#halt.abort(new ExecPlaceError(code, `${subject} failed: ${messageOf(cause)}`, { cause }));
        throw signal.reason;
      } finally {
        pending--;
        if (!signal.aborted) timer.refresh();
      }
    };
  }

  #hangError(subject: string): ExecPlaceError {
    return new ExecPlaceError(
      'TASK_FAILED',
      `${subject} has not finished in ${duration(this.#timeoutMs)}. ${HANG_REMEDY}`,
    );
  }

  [Symbol.dispose](): void {
    this.#halt.abort();
    this.#abortListener?.[Symbol.dispose]();
    for (const timer of this.#timers) clearTimeout(timer);
  }
}
