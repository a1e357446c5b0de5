import type { Scope } from '../scope.js';
import { readBack } from './read-back.js';

export type Outcome = { readonly result: unknown } | { readonly error: unknown };

/**
 * Calls `submit`, reads back what it returns and closes the scope. It never rejects. The scope stays open until the
 * result is read, so that no later scope gets its memory blocks while they are in use and has to wait for them.
 */
export async function outcomeOf(scope: Scope, submit: () => unknown): Promise<Outcome> {
  let outcome: Outcome;
  try {
    outcome = { result: await readBack(submit()) };
  } catch (error) {
    outcome = { error };
  }
  await scope.close().catch((error: unknown) => {
    if ('result' in outcome) outcome = { error };
  });
  return outcome;
}
