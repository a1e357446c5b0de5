import { show } from '../../../places/describing.js';
import { Queue } from '../../support/queue.js';

export interface Named {
  readonly name: string;
}

interface Batch {
  first: number;
  last: number;
  /** The position of its last operation. */
  through: number;
  readonly kinds: Named[];
}

const MOST_KINDS = 8;

/** Which tasks a track has in flight, for when one of them faults. An entry for each batch costs a task next to nothing. */
export class TaskLog {
  readonly #batches = new Queue<Batch>();
  #open: Batch | undefined;

  add(kind: Named, number: number, position: number): void {
    let batch = this.#open;
    if (batch === undefined) {
      batch = this.#open = { first: number, last: number, through: position, kinds: [kind] };
      this.#batches.push(batch);
    }
    batch.through = position;
    if (number > batch.last) batch.last = number;
    else if (number < batch.first) batch.first = number;
    const { kinds } = batch;
    if (kinds[0] !== kind && kinds.length <= MOST_KINDS && !kinds.includes(kind)) kinds.push(kind);
  }

  endBatch(): void {
    this.#open = undefined;
  }

  retire(completed: number): void {
    while ((this.#batches.first?.through ?? Infinity) <= completed) this.#batches.shift();
  }

  /** As the end of a message. */
  static describe(logs: readonly TaskLog[]): string {
    const batches = logs.flatMap((log) => log.#batches.toArray()).sort((a, b) => a.first - b.first);
    const first = batches[0]?.first;
    if (first === undefined) return "None of this scheduler's tasks was in flight";
    const last = batches.reduce((most, batch) => Math.max(most, batch.last), first);
    const names = [...new Set(batches.flatMap(({ kinds }) => kinds.map(({ name }) => name)))].filter(Boolean);
    const listed = [...names.slice(0, MOST_KINDS).map(show), ...(names.length > MOST_KINDS ? ['…'] : [])];
    const list = names.length > 0 ? ` (${listed.join(', ')})` : '';
    if (first === last) return `This scheduler had only task #${first}${list} in flight`;
    return `The candidates are among tasks #${first} to #${last}${list}. new Scheduler({ debug: true }) tells which`;
  }
}
