import type { Scope } from '../scope.js';
import { type Outcome, outcomeOf } from './outcome.js';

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

  async run(submit: () => unknown): Promise<Outcome> {
    this.outcome = await outcomeOf(this.scope, submit);
    return this.outcome;
  }
}
