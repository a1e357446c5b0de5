/**
 * Starts `step` at the first call. Later callers wait for it too, but only the first hears of a failure. It is what
 * makes a second close harmless.
 */
export function once(step: () => Promise<void>): () => Promise<void> {
  let promise: Promise<void> | undefined;
  return () => {
    if (promise) return promise.catch(() => {});
    promise = step();
    return promise;
  };
}

/** For after steps that had all to run, as those of a close do, whichever of them failed. */
export function throwFirstFailure(outcomes: readonly PromiseSettledResult<unknown>[]): void {
  for (const outcome of outcomes) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
}
