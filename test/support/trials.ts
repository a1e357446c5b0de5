// What the tests that run many trials have in common.
export const seed = Number(process.env.EXECPLACE_TEST_SEED ?? 1);
export const scale = Number(process.env.EXECPLACE_TEST_SCALE ?? 1);
/** A whole number of trials. Given a fraction, fast-check never stops. */
export const scaled = (count) => Math.ceil(count * scale);

export const POISONED = 'poisoned';

/** Catches the failures that a random program causes on purpose, and no others. */
export function planned(error) {
  if (error.cause?.message !== 'planned') throw error;
  return POISONED;
}
