import type { DataHandle } from '../data/handles.js';
import type { Scope } from '../scopes/scope.js';
import { prefetch } from './prefetch.js';
import { readBack } from './read-back.js';

/** Below this, copying a result out takes less time than a job of its own for the download. */
const LARGE_BYTES = 256 * 1024;

export type Outcome = { readonly result: unknown } | { readonly error: unknown };

/**
 * One item's way through a pipeline.
 *
 * Its download is planned at once, but a large result is copied into its array only when it is asked for. Otherwise
 * the JavaScript thread would copy all that has arrived in one go, while the GPU ran out of items.
 */
export class Passage<Item> {
  readonly item: Item;
  readonly index: number;
  readonly scope: Scope;
  /** Set once the scope is closed. */
  outcome: Outcome | undefined = undefined;
  #ask = (): void => {};
  readonly #asked = new Promise<void>((resolve) => {
    this.#ask = resolve;
  });

  constructor(item: Item, index: number, scope: Scope) {
    this.item = item;
    this.index = index;
    this.scope = scope;
  }

  /** Never rejects. The scope stays open until the result is read, so that no later item waits for its blocks. */
  async run(submit: () => unknown): Promise<Outcome> {
    let outcome: Outcome;
    try {
      outcome = { result: await readBack(submit(), (data) => this.#read(data)) };
    } catch (error) {
      outcome = { error };
    }
    await this.scope.close().catch((error: unknown) => {
      if ('result' in outcome) outcome = { error };
    });
    this.outcome = outcome;
    return outcome;
  }

  askForResult(): void {
    this.#ask();
  }

  async #read(data: DataHandle): Promise<unknown> {
    const access = data.read();
    const { bytes, usableBy, scope } = access.data;
    // Other data cannot wait, since the next item may write it.
    if (bytes >= LARGE_BYTES && usableBy !== undefined && scope === this.scope.state) {
      await prefetch(this.scope.runtime, access);
      await this.#asked;
    }
    return data.get();
  }
}
