import type { Scope } from '../scope.js';
import { readBack } from './read-back.js';

export type Outcome = { readonly result: unknown } | { readonly error: unknown };

/** One item's way through a pipeline. */
export class Passage<Item> {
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

  /** Never rejects. The scope stays open until the result is read, so that no later item waits for its blocks. */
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
