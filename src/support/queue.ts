/** First in, first out. An array's own `shift` copies the rest of a large array. */
export class Queue<Item> {
  #items: Item[] = [];
  #head = 0;

  get size(): number {
    return this.#items.length - this.#head;
  }

  get first(): Item | undefined {
    return this.#items[this.#head];
  }

  push(item: Item): void {
    this.#items.push(item);
  }

  shift(): Item | undefined {
    const item = this.first;
    if (2 * ++this.#head >= this.#items.length) {
      this.#items = this.toArray();
      this.#head = 0;
    }
    return item;
  }

  moveToFront(item: Item): void {
    this.#items = [item, ...this.toArray().filter((other) => other !== item)];
    this.#head = 0;
  }

  toArray(): Item[] {
    return this.#items.slice(this.#head);
  }
}
