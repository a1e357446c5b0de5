/** An item's position in a list. */
export interface ListNode<Item> {
  readonly list: List<Item>;
  readonly item: Item;
  previous: ListNode<Item> | undefined;
  next: ListNode<Item> | undefined;
}

/** A doubly linked list. Unlike a `Set`, it finds its first item in constant time however many have been removed. */
export class List<Item> {
  #first: ListNode<Item> | undefined;
  #last: ListNode<Item> | undefined;

  get first(): Item | undefined {
    return this.#first?.item;
  }

  *[Symbol.iterator](): Generator<Item> {
    for (let node = this.#first; node; node = node.next) yield node.item;
  }

  push(item: Item): ListNode<Item> {
    const node = { list: this, item, previous: this.#last, next: undefined };
    if (this.#last) this.#last.next = node;
    else this.#first = node;
    this.#last = node;
    return node;
  }

  remove({ previous, next }: ListNode<Item>): void {
    if (previous) previous.next = next;
    else this.#first = next;
    if (next) next.previous = previous;
    else this.#last = previous;
  }
}
