import { Queue } from '../../support/queue.js';
import type { Mark } from './mark.js';

/** A sum over operations, such as the bytes of copies, from the oldest unfinished one on. */
export class Outstanding {
  readonly #entries = new Queue<{ mark: Mark; amount: number }>();
  #total = 0;

  add(mark: Mark, amount: number): void {
    this.#total = this.total + amount;
    this.#entries.push({ mark, amount });
  }

  get total(): number {
    while (this.#entries.first?.mark.isComplete) this.#total -= this.#entries.shift()?.amount ?? 0;
    return this.#total;
  }
}
