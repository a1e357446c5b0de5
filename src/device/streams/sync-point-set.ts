import type { Mark } from './mark.js';

/**
 * Unfinished operations, at most one for each track: the later of two implies the earlier. It keeps its array
 * when it is emptied, since planning fills and empties several sets for each task.
 */
export class MarkSet {
  size = 0;
  readonly #marks: Mark[] = [];

  at(index: number): Mark {
    return this.#marks[index] as Mark;
  }

  add(mark: Mark | undefined): void {
    if (mark === undefined || mark.isComplete) return;
    const marks = this.#marks;
    for (let i = 0; i < this.size; i++) {
      const other = marks[i] as Mark;
      if (other.track !== mark.track) continue;
      if (other.position < mark.position) marks[i] = mark;
      return;
    }
    marks[this.size++] = mark;
  }

  addAll(others: MarkSet): void {
    for (let i = 0; i < others.size; i++) this.add(others.at(i));
  }

  clear(): void {
    this.size = 0;
  }

  /** The set must not be empty. */
  takeNewest(): Mark {
    let newest = 0;
    for (let i = 1; i < this.size; i++) {
      if (this.at(i).stamp > this.at(newest).stamp) newest = i;
    }
    const mark = this.at(newest);
    if (newest < --this.size) this.#marks[newest] = this.at(this.size);
    return mark;
  }

  get isComplete(): boolean {
    for (let i = 0; i < this.size; i++) {
      if (!this.at(i).isComplete) return false;
    }
    return true;
  }

  toArray(): Mark[] {
    return this.#marks.slice(0, this.size);
  }

  /** Resolves once the marks that it has now are complete. */
  completion(): Promise<unknown> {
    return Promise.all(this.toArray().map((mark) => mark.completion()));
  }
}
