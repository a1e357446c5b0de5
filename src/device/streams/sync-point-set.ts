import type { SyncPoint } from './timeline.js';

/**
 * Unfinished sync points, at most one for each timeline, since the later of two implies the earlier. It keeps its array
 * when it is emptied, since planning fills and empties several sets for each task.
 */
export class SyncPointSet {
  size = 0;
  readonly #points: SyncPoint[] = [];

  at(index: number): SyncPoint {
    return this.#points[index] as SyncPoint;
  }

  add(point: SyncPoint | undefined): void {
    if (point === undefined || point.isComplete) return;
    const points = this.#points;
    for (let i = 0; i < this.size; i++) {
      const other = points[i] as SyncPoint;
      if (other.timeline !== point.timeline) continue;
      if (other.position < point.position) points[i] = point;
      return;
    }
    points[this.size++] = point;
  }

  addAll(others: SyncPointSet): void {
    for (let i = 0; i < others.size; i++) this.add(others.at(i));
  }

  clear(): void {
    this.size = 0;
  }

  /** The set must not be empty. */
  takeNewest(): SyncPoint {
    let newest = 0;
    for (let i = 1; i < this.size; i++) {
      if (this.at(i).stamp > this.at(newest).stamp) newest = i;
    }
    const point = this.at(newest);
    if (newest < --this.size) this.#points[newest] = this.at(this.size);
    return point;
  }

  get isComplete(): boolean {
    for (let i = 0; i < this.size; i++) {
      if (!this.at(i).isComplete) return false;
    }
    return true;
  }

  toArray(): SyncPoint[] {
    return this.#points.slice(0, this.size);
  }

  /** Resolves once the points that it has now are complete. */
  completion(): Promise<unknown> {
    return Promise.all(this.toArray().map((point) => point.completion()));
  }
}
