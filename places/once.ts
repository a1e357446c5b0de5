/** Starts `step` at the first call, and gives every caller the same promise. It is what makes a second close harmless. */
export function once(step: () => Promise<void>): () => Promise<void> {
  let promise: Promise<void> | undefined;
  return () => {
    promise ??= step();
    return promise;
  };
}
