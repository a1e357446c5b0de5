import { setImmediate } from 'node:timers/promises';

/** A request needs the event loop twice, to arrive and to hear its answer, and may wait out a turn each time. */
const USUAL_TURN_MS = 2;
const SHORT_TURN_MS = 0.05;

let turnStart = performance.now();
/** Shared, so that callers go on in the order in which they came. */
let nextTurn: Promise<void> | undefined;
let urgentUsers = 0;

/** For as long as this thread may get urgent work. Call the result once, to end that. */
export function keepTurnsShort(): () => void {
  urgentUsers++;
  return () => void urgentUsers--;
}

/** Whether a loop has been stopped after a short turn, and so goes on in the next. */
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
