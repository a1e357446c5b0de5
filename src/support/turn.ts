// Limits how long a loop that submits tasks keeps the event loop from turning.
import { setImmediate } from 'node:timers/promises';

const USUAL_TURN_MS = 2;
/** An urgent request may wait for a whole turn twice: when it arrives, and when its result is delivered. */
const SHORT_TURN_MS = 0.05;

let turnStart = performance.now();
/** All callers share one promise, so that they resume in the order in which they came. */
let nextTurn: Promise<void> | undefined;
let urgentUsers = 0;

/** Shortens turns while this thread may get urgent work. Call the returned function once, to end that. */
export function keepTurnsShort(): () => void {
  urgentUsers++;
  return () => void urgentUsers--;
}

/** Whether a loop is suspended only because its short turn ran out, and so will go on submitting in the next. */
export const isLoopCutShort = (): boolean => urgentUsers > 0 && nextTurn !== undefined;

/**
 * For loops that await only settled promises, and so would never let timers, I/O or finalizers in. Gives a promise
 * of the event loop's next turn once this one has lasted long enough.
 */
export function endOfLongTurn(): Promise<void> | undefined {
  if (performance.now() - turnStart < (urgentUsers > 0 ? SHORT_TURN_MS : USUAL_TURN_MS)) return undefined;
  nextTurn ??= setImmediate().then(() => {
    turnStart = performance.now();
    nextTurn = undefined;
  });
  return nextTurn;
}
