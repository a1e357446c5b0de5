import { show } from '../../../places/describing.js';
import { Queue } from '../../support/queue.js';

export interface Named {
  readonly name: string;
}

interface Batch {
  /** The lowest and the highest task number. */
  first: number;
  last: number;
  /** The position of its last operation. */
  through: number;
  readonly codes: Named[];
}

const MOST_NAMES = 8;

/**
 * The tasks that one stream has in flight, so that the error of a GPU fault can name the candidates. It keeps one entry
 * for each batch of commands, which costs a task next to nothing.
 */
export class TaskLog {
  readonly #batches = new Queue<Batch>();
  #open: Batch | undefined;

  add(code: Named, number: number, position: number): void {
    let batch = this.#open;
    if (batch === undefined) {
      batch = this.#open = { first: number, last: number, through: position, codes: [code] };
      this.#batches.push(batch);
    }
    batch.through = position;
    if (number > batch.last) batch.last = number;
    else if (number < batch.first) batch.first = number;
    const { codes } = batch;
    if (codes[0] !== code && codes.length <= MOST_NAMES && !codes.includes(code)) codes.push(code);
  }

  endBatch(): void {
    this.#open = undefined;
  }

  dropThrough(completed: number): void {
    while ((this.#batches.first?.through ?? Infinity) <= completed) this.#batches.shift();
  }

  /** Names the tasks that may be in flight, if there are any. */
  static describe(logs: readonly TaskLog[]): { text: string; isOne: boolean } | undefined {
    const batches = logs.flatMap((log) => log.#batches.toArray()).sort((a, b) => a.first - b.first);
    const first = batches[0]?.first;
    if (first === undefined) return undefined;
    const last = batches.reduce((most, batch) => Math.max(most, batch.last), first);
    const names = [...new Set(batches.flatMap(({ codes }) => codes.map(({ name }) => name)))].filter(Boolean);
    const listed = [...names.slice(0, MOST_NAMES).map(show), ...(names.length > MOST_NAMES ? ['…'] : [])];
    const list = names.length > 0 ? ` (${listed.join(', ')})` : '';
    const isOne = first === last;
    return { text: isOne ? `task #${first}${list}` : `tasks #${first} to #${last}${list}`, isOne };
  }
}
