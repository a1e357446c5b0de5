/**
 * Returns a function that starts `step` at its first call. Later calls wait for the same run, but only the first
 * rejects if it fails, so that a second `close()` is harmless.
 */
export function once(step: () => Promise<void>): () => Promise<void> {
  let promise: Promise<void> | undefined;
  return () => {
    if (promise) return promise.catch(() => {});
    promise = step();
    return promise;
  };
}

/** Throws the first rejection. It is for steps that must all run even if one fails, such as those of a close. */
export function throwFirstFailure(outcomes: readonly PromiseSettledResult<unknown>[]): void {
  for (const outcome of outcomes) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
}

export interface ClosingPlace {
  readonly isOpen: boolean;
  /** The place that it was split from. */
  readonly parent: ClosingPlace | undefined;
}

type CloseGuard = (what: string, places: readonly ClosingPlace[], closing: Promise<void>) => Promise<void>;

let closeGuard: CloseGuard | undefined;

/** Lets the scheduler see who awaits the close of a place, which a host body that blocks the place's tasks must not. */
export function guardClosesWith(guard: CloseGuard | undefined): void {
  closeGuard = guard;
}

/** Every promise of a close that the program gets passes through this. */
export function guardClose(
  what: string,
  places: readonly ClosingPlace[],
  closing: Promise<void>,
): Promise<void> {
  return closeGuard ? closeGuard(what, places, closing) : closing;
}
