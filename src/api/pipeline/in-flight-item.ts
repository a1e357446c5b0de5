import type { Scope } from '../scope.js';
import { readBack } from './read-back.js';

export type Outcome = { readonly result: unknown } | { readonly error: unknown };

/** An item that a pipeline has read from its source and not yet yielded, with the scope of its tasks. */
export class InFlightItem<Item> {
  readonly item: Item;
  readonly index: number;
  readonly scope: Scope;
  /** Set once the scope is closed. */
  outcome: Outcome | undefined = undefined;

  constructor(item: Item, index: number, scope: Scope) {
    this.item = item;
    this.index = index;
    this.scope = scope;
  }

  /**
   * Calls `submit`, reads back what it returns and closes the scope. It never rejects. The scope stays open until the
   * result is read, so that no later item gets its memory blocks while they are in use and has to wait for them.
   */
  async run(submit: () => unknown): Promise<Outcome> {
    let outcome: Outcome;
    try {
      outcome = { result: await readBack(submit()) };
    } catch (error) {
      outcome = { error };
    }
    await this.scope.close().catch((error: unknown) => {
      if ('result' in outcome) outcome = { error };
    });
    this.outcome = outcome;
    return outcome;
  }
}
