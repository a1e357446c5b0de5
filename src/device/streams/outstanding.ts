import { Queue } from '../../support/queue.js';

interface Operation {
  readonly isComplete: boolean;
}

/** A running sum over the operations in flight, such as the bytes of copies. They leave it in the order of entry. */
export class Outstanding {
  readonly #entries = new Queue<{ operation: Operation; amount: number }>();
  #total = 0;

  add(operation: Operation, amount: number): void {
    this.#total = this.total + amount;
    this.#entries.push({ operation, amount });
  }

  get total(): number {
    this.dropFinished();
    return this.#total;
  }

  dropFinished(): void {
    while (this.#entries.first?.operation.isComplete) this.#total -= this.#entries.shift()?.amount ?? 0;
  }
}
