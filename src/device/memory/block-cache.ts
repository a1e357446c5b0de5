// Which free block to use again.

import { Queue } from '../../support/queue.js';
import type { StreamOwner } from '../streams/vector-clock.js';
import type { Block } from './block.js';

/** With this many blocks of one size in flight, copies and kernels overlap already, and more would only take memory. */
const ENOUGH_IN_FLIGHT = 4;

/**
 * The free blocks of one size. Those still in use on the GPU queue by the place that uses them, since each place
 * finishes with its blocks in about the order of their release, and at its own pace.
 */
export class BlockCache {
  /** The key is a number, so that a closed place can be collected. It is undefined for a block that no place uses, and null for one that several do. */
  readonly #queues = new Map<number | undefined | null, Queue<Block>>();

  put(block: Block): void {
    const key = userOf(block);
    const queue = this.#queues.get(key) ?? new Queue();
    queue.push(block);
    this.#queues.set(key, queue);
  }

  takeIdle(): Block | undefined {
    return this.#take((queue) => queue.first?.isIdle === true);
  }

  /** A busy block that only this place is using, if it has enough of those. Reusing one waits for no other place. */
  takeOwn(user: StreamOwner, isPreemptible: boolean): Block | undefined {
    const own = this.#queues.get(keyOf(user, isPreemptible));
    return this.#take((queue) => queue === own && queue.size >= ENOUGH_IN_FLIGHT);
  }

  takeAny(): Block | undefined {
    return this.#take(() => true);
  }

  toArray(): Block[] {
    return [...this.#queues.values()].flatMap((queue) => queue.toArray());
  }

  /** Removes all other blocks, and returns how many are left. */
  keepOnly(stays: (block: Block) => boolean): number {
    const blocks = this.toArray().filter(stays);
    this.#queues.clear();
    for (const block of blocks) this.put(block);
    return blocks.length;
  }

  #take(suits: (queue: Queue<Block>) => boolean): Block | undefined {
    for (const [key, queue] of this.#queues) {
      if (!suits(queue)) continue;
      if (queue.size === 1) this.#queues.delete(key);
      return queue.shift();
    }
    return undefined;
  }
}

/** A place's preemptible work counts as another user, since it may be held. */
const keyOf = ({ id }: StreamOwner, isPreemptible: boolean) => (isPreemptible ? -id : id);

function userOf({ fence }: Block): number | undefined | null {
  let user: number | undefined;
  for (let i = 0; i < fence.size; i++) {
    const { isComplete, timeline } = fence.at(i);
    if (isComplete || !timeline.group) continue;
    const key = keyOf(timeline.group.owner, timeline.group.isPreemptible);
    if (user !== undefined && user !== key) return null;
    user = key;
  }
  return user;
}
