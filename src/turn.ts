import { setImmediate } from 'node:timers/promises';

const TURN_MS = 2;

let turnStart = performance.now();
/** Shared, so that callers go on in the order in which they came. */
let nextTurn: Promise<void> | undefined;

/**
 * For loops that await only settled promises, and so would never let timers, I/O or finalizers in. Gives a promise
 * of the event loop's next turn once this one has lasted long enough.
 */
export function endOfLongTurn(): Promise<void> | undefined {
  if (performance.now() - turnStart < TURN_MS) return undefined;
  nextTurn ??= setImmediate().then(() => {
    turnStart = performance.now();
    nextTurn = undefined;
  });
  return nextTurn;
}
